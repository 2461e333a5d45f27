import fc from 'fast-check';
import { expect, test } from 'vitest';
import { computeMetrics } from '../../src/evaluate/metrics.js';
import { askPython } from '../support/python.js';

const LABELS = ['a', 'b', 'c'];

/** From pairs of true and predicted label. The predicted one gets a probability of 1/2 and the others 1/4. */
function metricsOf(pairs: string) {
  const outcomes = pairs.split(' ').map(([truth, predicted]) => ({
    truth: LABELS.indexOf(truth!),
    probabilities: LABELS.map((label) => (label === predicted ? 0.5 : 0.25)),
  }));
  return computeMetrics(LABELS, outcomes);
}

test('a case worked by hand', () => {
  expect(metricsOf('aa aa aa ab bb bb ba bc bc cc')).toEqual({
    count: 10,
    accuracy: 0.6,
    macroF1: expect.closeTo(7 / 12, 12),
    crossEntropy: expect.closeTo(1.4 * Math.LN2, 12),
    calibrationError: expect.closeTo(0.1, 12),
    // With two values of a probability, a label's area is the mean of its recall and its specificity.
    auc: expect.closeTo((3 / 4 + 5 / 6 + 2 / 5 + 4 / 5 + 1 + 7 / 9) / 6, 12),
    labels: LABELS,
    perClass: {
      a: { precision: 0.75, recall: 0.75, f1: 0.75, support: 4 },
      b: { precision: 2 / 3, recall: 0.4, f1: 0.5, support: 5 },
      c: { precision: 1 / 3, recall: 1, f1: 0.5, support: 1 },
    },
    confusion: [
      [3, 1, 0],
      [1, 2, 2],
      [0, 0, 1],
    ],
  });
});

test('macro-F1 counts a label that is only true or only predicted, but not one that is neither', () => {
  expect(metricsOf('aa bb').macroF1).toBe(1);
  expect(metricsOf('aa bb bc').macroF1).toBeCloseTo((1 + 2 / 3 + 0) / 3, 12);
  expect(metricsOf('aa bb cb').macroF1).toBeCloseTo((1 + 2 / 3 + 0) / 3, 12);
  expect(metricsOf('aa bb').perClass.c).toEqual({ precision: 0, recall: 0, f1: 0, support: 0 });
});

test('a probability of 0 for the true label leaves the cross-entropy finite', () => {
  const { crossEntropy } = computeMetrics(LABELS, [{ truth: 0, probabilities: [0, 1, 0] }]);
  expect(crossEntropy).toBeGreaterThan(50);
  expect(crossEntropy).toBeLessThan(Infinity);
});

test('calibration error weighs each bin by its rows, and lets errors cancel only within a bin', () => {
  const outcome = (truth: number, confidence: number) => ({
    truth,
    probabilities: [confidence, 1 - confidence, 0],
  });
  // (9/15, 10/15] has confidence 0.63 and accuracy 1/2, (10/15, 11/15] 0.7 and 1, and the last 1 and 0.
  const outcomes = [outcome(0, 0.61), outcome(1, 0.65), outcome(0, 0.7), outcome(1, 1)];
  expect(computeMetrics(LABELS, outcomes).calibrationError).toBeCloseTo((2 * 0.13 + 0.3 + 1) / 4, 12);
});

test("the AUC is scikit-learn's, with ties, and over the labels that occur", () => {
  const weight = fc.integer({ min: 1, max: 6 });
  const outcome = fc.record({
    truth: fc.nat(2),
    probabilities: fc
      .tuple(weight, weight, weight)
      .map((all) => all.map((one) => one / (all[0] + all[1] + all[2]))),
  });
  const cases = fc.sample(fc.array(outcome, { minLength: 1, maxLength: 60 }), { seed: 1, numRuns: 60 });
  const expected = askPython<(number | null)[]>('auc.py', cases);
  expect(expected).toContain(null);
  expect(cases.map((outcomes) => computeMetrics(LABELS, outcomes).auc)).toEqual(
    expected.map((area) => (area === null ? null : expect.closeTo(area, 12))),
  );
});
