import { textHash } from '../data/split.js';
import type { Target } from '../data/targets.js';
import { InputError } from '../errors.js';

import { readingOf } from '../data/reading-settings.js';
import { readDataFor, reportNotes, usableTargets } from '../run/reading.js';
import type { ScoringRuntime } from './engine.js';
import { computeMetrics, type Metrics, type Outcome, outcomesOf } from './metrics.js';
import { loadModel } from './model.js';
import type { ScoringOptions } from './options.js';

export interface EvaluateOptions extends ScoringOptions {
  /** Also score the texts that the run trained or validated on. That flatters it. */
  includeSeen?: boolean;
}

export interface Evaluation extends Metrics, Omit<ScoringRuntime, 'detail'> {
  /** Entities left out: those of texts that the run saw, and those that could not be found in their text. */
  setAside: { seen: number; unusable: number };
  /** The texts whose entities have different labels: the hard case for an entity-level model. */
  conflicting: Pick<Metrics, 'count' | 'accuracy' | 'macroF1'> | null;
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
  const { onEvent, signal } = options;
  const model = typeof options.model === 'string' ? await loadModel(options.model, options) : options.model;
  try {
    const dataset = await readDataFor(model.parts.task, options.data, {
      labelled: true,
      ...readingOf(options),
      onEvent,
    });
    const seenTexts = new Set(
      options.includeSeen || 'files' in model.parts.seen ? [] : model.parts.seen.texts,
    );
    const unseen = dataset.examples.filter(({ text }) => !seenTexts.has(textHash(text)));
    const seen = dataset.examples.length - unseen.length;
    const targets = await usableTargets(dataset, model.parts.preprocessor, unseen);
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
    const scores = await model.parts.engine.score(targets, {
      signal,
      onProgress: (done) => onEvent?.({ type: 'progress', task: 'Scoring', done, total, unit: 'entities' }),
    });
    const outcomes = outcomesOf(model.labels, targets, scores);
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
