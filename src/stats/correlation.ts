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
