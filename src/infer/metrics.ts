import type { Target } from '../data/targets.js';
import type { Scores } from './engine.js';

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
  labels: string[];
  perClass: Record<string, ClassScores>;
  /** A row for each true label and a column for each predicted one, in the order of `labels`. */
  confusion: number[][];
}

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

export function likeliest(probabilities: number[]): number {
  return probabilities.reduce(
    (best, probability, index) => (probability > probabilities[best]! ? index : best),
    0,
  );
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
const ratio = (part: number, whole: number): number => (whole === 0 ? 0 : part / whole);

export function computeMetrics(labels: string[], outcomes: Outcome[]): Metrics {
  const confusion = labels.map(() => labels.map(() => 0));
  for (const { truth, probabilities } of outcomes) confusion[truth]![likeliest(probabilities)]!++;
  const classes = confusion.map((row, label) => {
    const [right, support, predicted] = [row[label]!, sum(row), sum(confusion.map((other) => other[label]!))];
    const f1 = ratio(2 * right, support + predicted);
    const scores = { precision: ratio(right, predicted), recall: ratio(right, support), f1, support };
    return { scores, right, occurs: support + predicted > 0 };
  });
  const occurring = classes.filter(({ occurs }) => occurs);
  const surprises = outcomes.map(
    ({ truth, probabilities }) => -Math.log(Math.max(probabilities[truth]!, LEAST_PROBABILITY)),
  );
  return {
    count: outcomes.length,
    accuracy: ratio(sum(classes.map(({ right }) => right)), outcomes.length),
    macroF1: ratio(sum(occurring.map(({ scores }) => scores.f1)), occurring.length),
    crossEntropy: ratio(sum(surprises), outcomes.length),
    labels,
    perClass: Object.fromEntries(labels.map((label, index) => [label, classes[index]!.scores])),
    confusion,
  };
}
