import { correlation } from '../../stats/correlation.js';
import { firstFrom } from '../../stats/sorted.js';
import type { Numbers } from '../../stats/summary.js';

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
