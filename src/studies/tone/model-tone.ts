import { groupBy } from '../../base/group-by.js';
import { codePointLength } from '../../data/text/spans.js';
import type { Model } from '../../infer/model.js';
import { predict, type Prediction } from '../../infer/predict/predict.js';
import { mean } from '../../stats/summary.js';
import type { POOLINGS } from '../choices.js';
import { type Coverage, modelCoverage } from '../language/coverage.js';
import { chunksOf } from './chunks.js';
import type { ModelTone } from './results.js';

export type Pooling = (typeof POOLINGS)[number];

/** Chunks that wait to be scored together, so that short documents share batches. */
const WAITING = 512;

/** Scores documents by chunks. An entity-level model is given each whole chunk as its target. */
export class ChunkScorer {
  /** For each document added; null if the model could not read most of it. */
  private readonly tones: (ModelTone | null)[] = [];
  private waiting: { document: number; text: string }[] = [];
  private readonly coverage: Coverage;

  constructor(
    private readonly model: Model,
    private readonly pooling: Pooling,
  ) {
    this.coverage = modelCoverage(model.parts.preprocessor);
  }

  async add(text: string, language: string): Promise<void> {
    const { tokenizer, maxLength } = this.model.parts.preprocessor;
    const measure = async (texts: string[]): Promise<number[]> =>
      (await tokenizer.tokenize(texts)).map(({ ids }) => ids.length - 2);
    const document = this.tones.push(null) - 1;
    if (this.coverage.problemOf(language)) return;
    for (const chunk of await chunksOf(text, maxLength - 2, measure))
      this.waiting.push({ document, text: chunk });
    if (this.waiting.length >= WAITING) await this.scoreWaiting();
  }

  async finish(): Promise<(ModelTone | null)[]> {
    if (this.waiting.length > 0) await this.scoreWaiting();
    return this.tones;
  }

  private async scoreWaiting(): Promise<void> {
    const { model, waiting } = this;
    this.waiting = [];
    const data = waiting.map(({ text }) =>
      model.parts.task.wholeText ? { text } : { text, entity: text, start: 0, end: codePointLength(text) },
    );
    const predictions = await predict({ model, data });
    for (const [document, places] of groupBy(waiting.keys(), (place) => waiting[place]!.document))
      this.tones[document] = this.pooled(places.map((place) => predictions[place]!));
  }

  private pooled(predictions: Prediction[]): ModelTone | null {
    const scored = predictions.flatMap(({ probabilities }) => (probabilities ? [probabilities] : []));
    if (2 * scored.length <= predictions.length) return null;
    const pool =
      this.pooling === 'mean' ? mean : (values: number[]): number => values.reduce((a, b) => Math.max(a, b));
    const probabilities = Object.fromEntries(
      this.model.labels.map((label) => [label, pool(scored.map((chunk) => chunk[label]!))]),
    );
    const isSentiment = predictions.some(({ score }) => score !== null);
    return {
      chunks: scored.length,
      probabilities,
      score: isSentiment ? probabilities.positive! - probabilities.negative! : null,
    };
  }
}
