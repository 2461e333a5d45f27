import { isUnnamed, type Span } from '../../data/rows/example.js';
import { SENTIMENT_LABELS } from '../../data/rows/labels.js';
import { clearOf } from '../../io/table/entry.js';
import { likeliest } from '../engines/engine.js';
import type { ScoredChunk } from './chunks.js';

interface Scored {
  /** Only with `aliases` or `findEntities`: the places in the text that were taken for the entity. */
  mentions?: Span[];
  /** Only if the text does not name the entity, which was then scored as the firm that the text is about. */
  unnamed?: true;
  /** Only if several windows of a long text were scored and combined: how many. */
  windows?: number;
  prediction: string;
  probabilities: Record<string, number>;
  /** P(positive) − P(negative), or null for other label sets. */
  score: number | null;
  error?: undefined;
}

interface Unscored {
  mentions?: undefined;
  unnamed?: undefined;
  windows?: undefined;
  prediction: null;
  probabilities: null;
  score: null;
  /** The row's place, and why it could not be scored. */
  error: string;
}

/** The input's own fields, then the result. */
export type Prediction = (Scored | Unscored) & Record<string, unknown>;

const RESULT_FIELDS = ['unnamed', 'windows', 'prediction', 'probabilities', 'score', 'error'];

/** Positive, negative and at most neutral. */
export const areSentiments = (labels: string[]): boolean =>
  labels.includes('positive') &&
  labels.includes('negative') &&
  labels.every((label) => SENTIMENT_LABELS.includes(label));

/** A prediction for each row of the chunk, usable or not, in input order. */
export function predictionsOf(
  labels: string[],
  { chunk: { examples, unusable }, targets, scores }: ScoredChunk,
  withMentions: boolean,
): Prediction[] {
  const reserved = withMentions ? ['mentions', ...RESULT_FIELDS] : RESULT_FIELDS;
  const isSentiment = areSentiments(labels);
  const first = Math.min(examples[0]?.index ?? Infinity, unusable[0]?.index ?? Infinity);
  const predictions = new Array<Prediction>(targets.length + unusable.length);

  targets.forEach(({ example }, position) => {
    const { index, fields, spans } = example;
    const unnamed = isUnnamed(example);
    const { probabilities: values, windows } = scores[position]!;
    const probabilities: Record<string, number> = {};
    labels.forEach((label, at) => (probabilities[label] = values[at]!));
    predictions[index - first] = {
      ...clearOf(reserved, fields),
      ...(withMentions && { mentions: unnamed ? [] : spans }),
      ...(unnamed && { unnamed }),
      ...(windows && { windows: windows.length }),
      prediction: labels[likeliest(values)]!,
      probabilities,
      score: isSentiment ? probabilities.positive! - probabilities.negative! : null,
    };
  });
  for (const { index, fields, place, cause } of unusable) {
    const result = { prediction: null, probabilities: null, score: null, error: `${place}: ${cause}` };
    predictions[index - first] = { ...clearOf(reserved, fields), ...result };
  }
  return predictions;
}

export interface RowCounts {
  rows: number;
  /** Of those, the ones that could not be scored. */
  errors: number;
  firstError?: string;
}

export const NO_ROWS: RowCounts = { rows: 0, errors: 0 };

export function countRows(predictions: Prediction[]): RowCounts {
  const failed = predictions.filter(({ error }) => error !== undefined);
  return { rows: predictions.length, errors: failed.length, firstError: failed[0]?.error };
}

export function addCounts(earlier: RowCounts, later: RowCounts): RowCounts {
  return {
    rows: earlier.rows + later.rows,
    errors: earlier.errors + later.errors,
    firstError: earlier.firstError ?? later.firstError,
  };
}

export const totalCounts = (counts: RowCounts[]): RowCounts => counts.reduce(addCounts, NO_ROWS);
