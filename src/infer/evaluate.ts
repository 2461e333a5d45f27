import type { Runtime } from '../backend/runtime.js';
import { textHash } from '../data/split.js';
import type { Target } from '../data/targets.js';
import { InputError } from '../errors.js';
import type { Weights } from '../models/weights.js';
import { readDataFor, reportNotes, usableTargets } from '../run/reading.js';
import { computeMetrics, type Metrics, type Outcome } from './metrics.js';
import { loadModel } from './model.js';
import type { ScoringOptions } from './options.js';
import { type ScoreOptions, scoreTargets } from './score.js';

export interface EvaluateOptions extends ScoringOptions {
  /** Also score the texts that the run trained or validated on. That flatters it. */
  includeSeen?: boolean;
}

export interface Evaluation extends Metrics, Omit<Runtime, 'detail'> {
  /** Entities left out: those of texts that the run saw, and those that could not be found in their text. */
  setAside: { seen: number; unusable: number };
  /** The texts whose entities have different labels: the hard case for an entity-level model. */
  conflicting: Pick<Metrics, 'count' | 'accuracy' | 'macroF1'> | null;
}

export async function outcomesOf(
  weights: Weights,
  labels: string[],
  targets: Target[],
  options: ScoreOptions,
): Promise<Outcome[]> {
  const scores = await scoreTargets(weights, targets, options);
  return targets.map(({ example }, index) => ({
    truth: labels.indexOf(example.label!),
    probabilities: scores[index]!,
  }));
}

function conflictingSlice(
  labels: string[],
  targets: Target[],
  outcomes: Outcome[],
): Evaluation['conflicting'] {
  const someLabel = new Map(targets.map(({ example }) => [example.text, example.label]));
  const mixed = new Set(
    targets.flatMap(({ example: { text, label } }) => (someLabel.get(text) === label ? [] : text)),
  );
  const { count, accuracy, macroF1 } = computeMetrics(
    labels,
    outcomes.filter((_, index) => mixed.has(targets[index]!.example.text)),
  );
  return count === 0 ? null : { count, accuracy, macroF1 };
}

/** Scores a model on labelled data, leaving out the texts that it has seen. */
export async function evaluate(options: EvaluateOptions): Promise<Evaluation> {
  const { onEvent, signal, columns } = options;
  const model = typeof options.model === 'string' ? await loadModel(options.model, options) : options.model;
  try {
    const dataset = await readDataFor(model.run.record, options.data, { labelled: true, columns, onEvent });
    const seenTexts = new Set(options.includeSeen ? [] : Object.values(model.run.seen).flat());
    const unseen = dataset.examples.filter(({ text }) => !seenTexts.has(textHash(text)));
    const seen = dataset.examples.length - unseen.length;
    const targets = await usableTargets(dataset, model.preprocessor, unseen);
    reportNotes(dataset, options);
    if (targets.length === 0) {
      throw new InputError(
        `${dataset.file}: nothing is left to score, as the run trained or validated on the texts of ${seen} rows. ` +
          'Give other texts, or pass --include-seen.',
      );
    }
    if (seen > 0) {
      onEvent?.({
        type: 'notice',
        message: `${dataset.file}: set aside ${seen} rows whose texts the run trained or validated on`,
      });
    }
    const total = targets.length;
    const outcomes = await outcomesOf(model.weights, model.labels, targets, {
      signal,
      onProgress: (done) => onEvent?.({ type: 'progress', task: 'Scoring', done, total, unit: 'entities' }),
    });
    const { backend, device, precision } = model.runtime;
    return {
      ...computeMetrics(model.labels, outcomes),
      conflicting: conflictingSlice(model.labels, targets, outcomes),
      setAside: { seen, unusable: dataset.unusable.length },
      backend,
      device,
      precision,
    };
  } finally {
    if (model !== options.model) model.dispose();
  }
}
