import { mean, variance } from './summary.js';

type Numbers = readonly number[] | Float64Array;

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
  const order = Int32Array.from(values.keys()).sort((a, b) => values[a]! - values[b]!);
  const ranks = new Float64Array(values.length);
  for (let first = 0, end = 1; first < order.length; first = end++) {
    while (end < order.length && values[order[end]!] === values[order[first]!]) end++;
    for (let at = first; at < end; at++) ranks[order[at]!] = (first + end - 1) / 2;
  }
  return ranks;
}

/** Spearman's. */
export function rankCorrelation(left: Numbers, right: Numbers): number | null {
  return correlation(midranks(left), midranks(right));
}
