import { SENTIMENT_LABELS } from '../data/labels.js';
import { readingOf } from '../data/reading-settings.js';
import { readDataFor, reportNotes, usableTargets } from '../run/reading.js';
import { likeliest } from './metrics.js';
import { loadModel } from './model.js';
import type { ScoringOptions } from './options.js';

interface Scored {
  prediction: string;
  probabilities: Record<string, number>;
  /** P(positive) − P(negative), or null for other label sets. */
  score: number | null;
  error?: undefined;
}

interface Unscored {
  prediction: null;
  probabilities: null;
  score: null;
  /** The row's place, and why it could not be scored. */
  error: string;
}

/** The input's own fields, then the result. */
export type Prediction = (Scored | Unscored) & Record<string, unknown>;

const RESULT_FIELDS = ['prediction', 'probabilities', 'score', 'error'];

function scored(labels: string[], values: number[]): Scored {
  const probabilities = Object.fromEntries(labels.map((label, index) => [label, values[index]!]));
  const { positive, negative } = probabilities;
  const isSentiment =
    positive !== undefined &&
    negative !== undefined &&
    labels.every((label) => SENTIMENT_LABELS.includes(label));
  return {
    prediction: labels[likeliest(values)]!,
    probabilities,
    score: isSentiment ? positive - negative : null,
  };
}

/** An input field named like a result, such as a `score` column, is kept as `input_score`. */
function withFields(fields: Record<string, unknown>, result: Scored | Unscored): Prediction {
  const renamed = (name: string): string => (Object.hasOwn(fields, name) ? renamed(`input_${name}`) : name);
  const kept = Object.entries(fields).map(
    ([name, value]) => [RESULT_FIELDS.includes(name) ? renamed(name) : name, value] as const,
  );
  return { ...Object.fromEntries(kept), ...result };
}

/** One prediction for each row, in input order. A row that cannot be scored keeps its place and has an `error`. */
export async function predict(options: ScoringOptions): Promise<Prediction[]> {
  const { onEvent, signal } = options;
  const model = typeof options.model === 'string' ? await loadModel(options.model, options) : options.model;
  try {
    const dataset = await readDataFor(model.parts.task, options.data, {
      labelled: false,
      ...readingOf(options),
      onEvent,
    });
    const targets = await usableTargets(dataset, model.parts.preprocessor);
    reportNotes({ ...dataset, unusable: [] }, options);
    const total = targets.length;
    const scores = await model.parts.engine.score(targets, {
      signal,
      onProgress: (done) => onEvent?.({ type: 'progress', task: 'Scoring', done, total, unit: 'entities' }),
    });
    const predictions = new Array<Prediction>(total + dataset.unusable.length);
    targets.forEach(({ example: { index, fields } }, position) => {
      predictions[index] = withFields(fields, scored(model.labels, scores[position]!.probabilities));
    });
    for (const { index, fields, place, cause } of dataset.unusable) {
      predictions[index] = withFields(fields, {
        prediction: null,
        probabilities: null,
        score: null,
        error: `${place}: ${cause}`,
      });
    }
    return predictions;
  } finally {
    if (model !== options.model) model.dispose();
  }
}
