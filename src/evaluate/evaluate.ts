import type { Dataset } from '../data/rows/example.js';
import { NoteCount } from '../data/rows/notes.js';
import { readingOf } from '../data/rows/reading-settings.js';
import { likeliest, type ScoringRuntime } from '../infer/engines/engine.js';
import type { Model } from '../infer/model.js';
import { type ScoringOptions, withModel } from '../infer/options.js';
import { scoreChunks } from '../infer/predict/chunks.js';
import { streamDataFor } from '../run/reading.js';
import { Conflicts, type Slice } from './conflicts.js';
import { type Metrics, outcomesOf, Tally } from './metrics.js';
import { reportSeen, seenCount, type SeenOptions, seenTest } from './seen.js';

export interface EvaluateOptions extends ScoringOptions, SeenOptions {}

export interface Evaluation extends Metrics, Omit<ScoringRuntime, 'detail'> {
  /** Entities left out: those of texts that the run saw, which a bundle cannot know, and those that cannot be scored. */
  setAside: { seen: number | null; unusable: number };
  /** The texts whose entities have different labels: the hard case for an entity-level model. */
  conflicting: Slice | null;
}

async function evaluateModel(model: Model, options: EvaluateOptions): Promise<Evaluation> {
  const { labels } = model;
  const isSeen = await seenTest(model, options);
  const [tally, conflicts] = [new Tally(labels), new Conflicts(labels)];
  const [unusable, mended] = [new NoteCount(), new NoteCount()];
  let [file, seen] = ['', 0];

  async function* unseen(): AsyncGenerator<Dataset> {
    const reading = { labelled: true, ...readingOf(options), onEvent: options.onEvent };
    for await (const chunk of streamDataFor(model.parts.task, options.data, reading)) {
      const examples = chunk.examples.filter(({ text }) => !isSeen(text));
      seen += chunk.examples.length - examples.length;
      yield { ...chunk, examples };
    }
  }

  for await (const { chunk, targets, scores } of scoreChunks(model, unseen(), options)) {
    file = chunk.file;
    unusable.add(file, chunk.unusable);
    mended.add(file, chunk.repaired);
    outcomesOf(labels, targets, scores).forEach((outcome, index) => {
      tally.add(outcome);
      conflicts.add(targets[index]!.example.text, outcome.truth, likeliest(outcome.probabilities));
    });
  }
  const metrics = tally.metrics();
  unusable.report('set aside', options);
  mended.report('mended', options);
  reportSeen(file, seen, metrics.count, options);
  const { backend, device, precision } = model.runtime;
  const setAside = { seen: seenCount(model, seen), unusable: unusable.count };
  return { ...metrics, conflicting: conflicts.slice(), setAside, backend, device, precision };
}

/** Scores a model on labelled data of any size, leaving out the texts that it has seen. */
export async function evaluate(options: EvaluateOptions): Promise<Evaluation> {
  return withModel(options.model, options, (model) => evaluateModel(model, options));
}
