import { firstFrom } from './sorted.js';
import { mean, type Numbers, variance } from './summary.js';

/** The unbiased estimate. */
export function covariance(left: Numbers, right: Numbers): number {
  const [leftCentre, rightCentre] = [mean(left), mean(right)];
  let total = 0;
  for (let at = 0; at < left.length; at++) total += (left[at]! - leftCentre) * (right[at]! - rightCentre);
  return total / (left.length - 1);
}

/** Pearson's; null if either does not vary. */
export function correlation(left: Numbers, right: Numbers): number | null {
  const value = covariance(left, right) / Math.sqrt(variance(left) * variance(right));
  return Number.isFinite(value) ? value : null;
}

/** From 0. Ties share the mean of their ranks. */
function midranks(values: Numbers): Float64Array {
  // Sorting the values and looking each one up is quicker than sorting their places, which needs a comparator.
  const ranks = new Float64Array(values);
  const sorted = ranks.toSorted();
  const ofFirsts = new Float64Array(sorted.length);
  for (let first = 0, end = 1; first < sorted.length; first = end++) {
    while (end < sorted.length && sorted[end] === sorted[first]) end++;
    ofFirsts[first] = (first + end - 1) / 2;
  }
  for (let at = 0; at < ranks.length; at++) ranks[at] = ofFirsts[firstFrom(sorted, ranks[at]!)]!;
  return ranks;
}

/** Spearman's. */
export function rankCorrelation(left: Numbers, right: Numbers): number | null {
  return correlation(midranks(left), midranks(right));
}
