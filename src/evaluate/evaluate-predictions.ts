import { quoted } from '../base/lists.js';
import type { Dataset } from '../data/rows/example.js';
import { labelOrder, SENTIMENT_LABELS } from '../data/rows/labels.js';
import { reportNotes } from '../data/rows/notes.js';
import { readingOf } from '../data/rows/reading-settings.js';
import { InputError } from '../errors.js';
import type { Model } from '../infer/model.js';
import { withModel } from '../infer/options.js';
import { type Data, readData, readDataFor, usableTargets } from '../run/reading.js';
import { Conflicts } from './conflicts.js';
import type { EvaluateOptions, Evaluation } from './evaluate.js';
import { AnswerLog } from './evidence.js';
import { type ExternalOptions, readExternalPredictions } from './external-predictions.js';
import { joinPredictions } from './join.js';
import { type LabelMetrics, Tally } from './metrics.js';
import { reportSeen, seenCount, seenTest } from './seen.js';

export interface EvaluatePredictionsOptions
  extends Omit<EvaluateOptions, 'model' | 'data' | 'findEntities'>, ExternalOptions {
  data: Data;
  /** A model to compare with. Only the rows that `evaluate` would score with it count. */
  model?: string | Model;
}

export interface PredictionsEvaluation
  extends
    LabelMetrics,
    Pick<Evaluation, 'interval' | 'conflicting' | 'setAside' | 'endToEnd' | 'endToEndF1'> {
  /** These three are null unless every row has probabilities. */
  crossEntropy: number | null;
  calibrationError: number | null;
  auc: number | null;
}

interface Gold {
  dataset: Dataset;
  /** The examples that count. */
  wanted: Dataset['examples'];
  labels: string[];
  setAside: Evaluation['setAside'];
}

async function readGold(options: EvaluatePredictionsOptions): Promise<Gold> {
  const reading = { labelled: true, ...readingOf(options), onEvent: options.onEvent };
  if (options.model === undefined) {
    const dataset = await readData(options.data, reading);
    reportNotes(dataset, options);
    const setAside = { seen: 0, unusable: dataset.unusable.length };
    return { dataset, wanted: dataset.examples, labels: labelOrder(dataset.examples), setAside };
  }
  return withModel(options.model, options, async (model) => {
    const isSeen = await seenTest(model, options);
    const dataset = await readDataFor(model.parts.task, options.data, reading);
    const examples = dataset.examples.filter(({ text }) => !isSeen(text));
    const unseen = { ...dataset, examples, unusable: [...dataset.unusable] };
    const wanted = (await usableTargets(unseen, model.parts.preprocessor)).map(({ example }) => example);
    const seen = dataset.examples.length - examples.length;
    const setAside = { seen: seenCount(model, seen), unusable: unseen.unusable.length };
    reportNotes(unseen, options);
    reportSeen(dataset.file, seen, wanted.length, options);
    return { dataset, wanted, labels: model.labels, setAside };
  });
}

/** Scores another tool's predictions on labelled data, as `evaluate` scores a model. It holds both in memory. */
export async function evaluatePredictions(
  options: EvaluatePredictionsOptions,
): Promise<PredictionsEvaluation> {
  const { dataset, wanted, setAside, labels: known } = await readGold(options);
  // A tool may answer neutral where no row is.
  const labels = known.every((label) => SENTIMENT_LABELS.includes(label)) ? SENTIMENT_LABELS : known;
  const external = await readExternalPredictions(dataset, labels, options);
  const [tally, conflicts, log] = [new Tally(labels), new Conflicts(labels), new AnswerLog(labels)];
  let hasProbabilities = true;
  joinPredictions(dataset, wanted, external, options).forEach((row, index) => {
    const { text, label } = wanted[index]!;
    const truth = labels.indexOf(label!);
    const { predicted, probabilities } = external.read(row);
    hasProbabilities &&= probabilities !== undefined;
    tally.add({ truth, probabilities: probabilities ?? labels.map(() => 0) }, predicted);
    for (const kept of [conflicts, log]) kept.add(text, truth, predicted);
  });
  const metrics = tally.metrics();
  if (external.mayBeTruth && metrics.accuracy === 1) {
    throw new InputError(
      `${external.file}: ${quoted(external.column)} is right in every row, so it may be a copy of the true labels. ` +
        "Name the prediction's column with --prediction-column NAME, or remove that one.",
    );
  }
  const unknown = hasProbabilities ? {} : { crossEntropy: null, calibrationError: null, auc: null };
  return { ...metrics, ...unknown, interval: log.interval(), conflicting: conflicts.slice(), setAside };
}
