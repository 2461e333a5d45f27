import { quantileOf } from './sorted.js';

/**
 * The values, drawn in to the quantiles that cut `share` from each end of `sample`. An indicator is left as it is, as
 * a rare one would be lost.
 */
export function winsorized(values: Float64Array, share: number, sample = values): Float64Array {
  const sorted = sample.filter((value) => !Number.isNaN(value)).sort();
  if (sorted.every((value) => value === sorted[0] || value === sorted.at(-1))) return values;
  const [low, high] = [quantileOf(sorted, share), quantileOf(sorted, 1 - share)];
  return values.map((value) => Math.min(high, Math.max(low, value)));
}
