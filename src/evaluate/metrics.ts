import type { Target } from '../data/batch/targets.js';
import { likeliest, type Scores } from '../infer/engines/engine.js';
import { areaUnderRoc } from '../stats/auc.js';
import { mean, sum } from '../stats/summary.js';

export interface ClassScores {
  precision: number;
  recall: number;
  f1: number;
  /** Entities that have this label. */
  support: number;
}

export interface Metrics {
  count: number;
  accuracy: number;
  /** The mean F1 of the labels that occur in the data or in the predictions, as in scikit-learn. */
  macroF1: number;
  crossEntropy: number;
  /** Expected calibration error, over 15 equal-width bins of the likeliest label's probability. */
  calibrationError: number;
  /** The area under the ROC curve of each true label against the rest, averaged. Null unless two labels occur. */
  auc: number | null;
  labels: string[];
  perClass: Record<string, ClassScores>;
  /** A row for each true label and a column for each predicted one, in the order of `labels`. */
  confusion: number[][];
}

/** What predicted labels alone tell, without probabilities. */
export type LabelMetrics = Omit<Metrics, 'crossEntropy' | 'calibrationError' | 'auc'>;

export interface Outcome {
  /** The index of the true label. */
  truth: number;
  probabilities: number[];
}

export function outcomesOf(labels: string[], targets: Target[], scores: Scores[]): Outcome[] {
  return targets.map(({ example }, index) => ({
    truth: labels.indexOf(example.label!),
    probabilities: scores[index]!.probabilities,
  }));
}

/** Keeps the cross-entropy finite when a probability underflows float32. */
const LEAST_PROBABILITY = 1e-38;
const CALIBRATION_BINS = 15;

const ratio = (part: number, whole: number): number => (whole === 0 ? 0 : part / whole);

export function emptyConfusion(labels: string[]): number[][] {
  return labels.map(() => labels.map(() => 0));
}

export function labelMetrics(labels: string[], confusion: number[][]): LabelMetrics {
  const classes = confusion.map((row, label) => {
    const [right, support, predicted] = [row[label]!, sum(row), sum(confusion.map((other) => other[label]!))];
    const f1 = ratio(2 * right, support + predicted);
    const scores = { precision: ratio(right, predicted), recall: ratio(right, support), f1, support };
    return { scores, right, occurs: support + predicted > 0 };
  });
  const occurring = classes.filter(({ occurs }) => occurs);
  const count = sum(confusion.flat());
  return {
    count,
    accuracy: ratio(sum(classes.map(({ right }) => right)), count),
    macroF1: ratio(sum(occurring.map(({ scores }) => scores.f1)), occurring.length),
    labels,
    perClass: Object.fromEntries(labels.map((label, index) => [label, classes[index]!.scores])),
    confusion,
  };
}

/** Running counts. Of an outcome it keeps only the probabilities, which the AUC must rank. */
export class Tally {
  private readonly confusion: number[][];
  private surprise = 0;
  /** For each bin, the sum of its confidences less the number of its right answers. */
  private readonly overconfidence = new Array<number>(CALIBRATION_BINS).fill(0);
  /** For each label, its probability in the outcomes that have it, and in the others. */
  private readonly ranked: { own: number[]; others: number[] }[];

  constructor(private readonly labels: string[]) {
    this.confusion = emptyConfusion(labels);
    this.ranked = labels.map(() => ({ own: [], others: [] }));
  }

  add({ truth, probabilities }: Outcome, predicted = likeliest(probabilities)): void {
    this.confusion[truth]![predicted]!++;
    this.surprise -= Math.log(Math.max(probabilities[truth]!, LEAST_PROBABILITY));
    this.ranked.forEach(({ own, others }, label) =>
      (label === truth ? own : others).push(probabilities[label]!),
    );
    const confidence = probabilities[predicted]!;
    // A bin holds its upper edge.
    const bin = Math.max(0, Math.min(CALIBRATION_BINS, Math.ceil(confidence * CALIBRATION_BINS)) - 1);
    this.overconfidence[bin]! += confidence - (predicted === truth ? 1 : 0);
  }

  metrics(): Metrics {
    const { count, accuracy, macroF1, ...details } = labelMetrics(this.labels, this.confusion);
    const crossEntropy = ratio(this.surprise, count);
    const calibrationError = ratio(sum(this.overconfidence.map(Math.abs)), count);
    const areas = this.ranked.flatMap(({ own, others }) => areaUnderRoc(own, others) ?? []);
    const auc = areas.length > 0 ? mean(areas) : null;
    return { count, accuracy, macroF1, crossEntropy, calibrationError, auc, ...details };
  }
}

export function computeMetrics(labels: string[], outcomes: Outcome[]): Metrics {
  const tally = new Tally(labels);
  for (const outcome of outcomes) tally.add(outcome);
  return tally.metrics();
}
