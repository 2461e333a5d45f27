import type { Numbers } from './summary.js';

/** The chance that a positive case scores above a negative one, with a tie as a half. Null if either has none. */
export function areaUnderRoc(positives: Numbers, negatives: Numbers): number | null {
  if (positives.length === 0 || negatives.length === 0) return null;
  const sorted = new Float64Array(negatives).sort();
  let [below, notAbove, wins] = [0, 0, 0];
  for (const score of new Float64Array(positives).sort()) {
    while (below < sorted.length && sorted[below]! < score) below++;
    while (notAbove < sorted.length && sorted[notAbove]! <= score) notAbove++;
    wins += (below + notAbove) / 2;
  }
  return wins / (positives.length * negatives.length);
}
