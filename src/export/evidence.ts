import { counted } from '../base/counted.js';
import type { Example } from '../data/rows/example.js';
import { perText, textKey } from '../data/text/same-text.js';
import { bootstrap, macroF1s } from '../stats/bootstrap.js';
import { intervalOver } from '../stats/interval.js';

/** With fewer, even a perfect score's interval reaches below 0.9. */
const LEAST_TEXTS = 30;
/** Each label's F1 is an equal part of macro-F1, however few its rows. */
const LEAST_TEXTS_OF_LABEL = 5;

export const MAX_INT8_FALL = 0.01;

const textCount = (rows: Example[]): number => new Set(perText(rows, textKey)).size;

/** Why these rows are too few to judge a model on, if they are. Copies of a text count once. */
export function shortfallOf(labels: string[], rows: Example[]): string | undefined {
  const counts = labels.map((label) => textCount(rows.filter((row) => row.label === label)));
  const texts = textCount(rows);
  if (texts >= LEAST_TEXTS && Math.min(...counts) >= LEAST_TEXTS_OF_LABEL) return undefined;
  const byLabel = labels.map((label, at) => `${counts[at]} ${label}`).join(', ');
  return `it needs ${LEAST_TEXTS} different texts, with ${LEAST_TEXTS_OF_LABEL} of each label, and has ${counted(texts, 'text')} (${byLabel})`;
}

export interface Certainty {
  /** The 95% interval of macro-F1, over the choice of texts. */
  interval: { low: number; high: number };
  /** The labels that no row has, of which the score says nothing. */
  untested: string[];
}

export function certaintyOf(labels: string[], rows: Example[], predicted: number[]): Certainty {
  const truth = rows.map(({ label }) => labels.indexOf(label!));
  const { low, high } = intervalOver(
    bootstrap(perText(rows, textKey), macroF1s(truth, labels.length, [predicted])),
  );
  return {
    interval: { low: Math.max(0, low), high },
    untested: labels.filter((_, label) => !truth.includes(label)),
  };
}
