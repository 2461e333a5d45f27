import { counted } from '../base/counted.js';
import type { Example } from '../data/rows/example.js';
import { perText, textHash, textKey } from '../data/text/same-text.js';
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

/** Gathers answers for the interval of their macro-F1, and keeps none of their texts. */
export class AnswerLog {
  private readonly texts: number[] = [];
  private readonly truth: number[] = [];
  private readonly predicted: number[] = [];
  private lastText?: string;

  constructor(private readonly labels: string[]) {}

  add(text: string, truth: number, predicted: number): void {
    // 52 bits of the hash, which a double holds exactly.
    this.texts.push(text === this.lastText ? this.texts.at(-1)! : parseInt(textHash(text).slice(0, 13), 16));
    this.lastText = text;
    this.truth.push(truth);
    this.predicted.push(predicted);
  }

  interval(): Certainty['interval'] {
    const { low, high } = intervalOver(
      bootstrap(this.texts, macroF1s(this.truth, this.labels.length, [this.predicted])),
    );
    return { low: Math.max(0, low), high };
  }
}

export function certaintyOf(labels: string[], rows: Example[], predicted: number[]): Certainty {
  const log = new AnswerLog(labels);
  rows.forEach(({ text, label }, row) => log.add(text, labels.indexOf(label!), predicted[row]!));
  return {
    interval: log.interval(),
    untested: labels.filter((label) => !rows.some((row) => row.label === label)),
  };
}
