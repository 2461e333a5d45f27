import { seededRandom, shuffled } from '../../base/random.js';
import { quantileOf } from '../../stats/sorted.js';
import { mean } from '../../stats/summary.js';
import { dot } from '../../stats/vectors.js';
import { type Side, SIDES } from '../choices.js';
import type { Setting } from './selection.js';
import { KINDS, sharesWithin, type Tallies } from './shares.js';

/** A side's coefficient over the draws in which `contexts` contexts were merged. */
export interface MergedEffect {
  side: Side;
  contexts: number;
  /** The 10% and 90% quantiles. */
  low: number;
  median: number;
  high: number;
  /** The share of draws in which it is above zero. */
  above: number;
}

const DRAWS = 200;

/** OLS on two columns, from their products. One that adds nothing is left out, and its coefficient is NaN. */
function solvePair(aa: number, ab: number, bb: number, ay: number, by: number): [number, number] {
  const determinant = aa * bb - ab * ab;
  if (determinant > 1e-10 * aa * bb)
    return [(bb * ay - ab * by) / determinant, (aa * by - ab * ay) / determinant];
  return aa > 0 ? [ay / aa, NaN] : [NaN, by / bb];
}

/**
 * The outcome's OLS on the negative and the positive share of n random contexts taken as one, for n of 1, 2, 4 and so
 * on. With all of them it is the document-level model.
 */
export function mergeAtRandom({ partial, outcome }: Setting, tallies: Tallies, seed: number): MergedEffect[] {
  const contexts = [...tallies.all.keys()];
  const sizes = contexts
    .map((at) => at + 1)
    .filter((size) => size === contexts.length || Number.isInteger(Math.log2(size)));
  const estimates = SIDES.map(() => sizes.map((): number[] => []));
  const random = seededRandom(seed, 'merging');

  for (let draw = 0; draw < DRAWS; draw++) {
    const order = shuffled(contexts, random);
    const sums = KINDS.map(() => new Int32Array(outcome.length));
    // All the contexts are the same in every draw.
    (draw === 0 ? sizes : sizes.slice(0, -1)).forEach((size, place) => {
      for (const context of order.slice(sizes[place - 1] ?? 0, size))
        KINDS.forEach((kind, at) => {
          const [sum, column] = [sums[at]!, tallies[kind][context]!];
          for (let row = 0; row < sum.length; row++) sum[row]! += column[row]!;
        });
      const [negative, positive, all] = sums as [Int32Array, Int32Array, Int32Array];
      const [a, b] = [partial(sharesWithin(negative, all)), partial(sharesWithin(positive, all))];
      solvePair(dot(a, a), dot(a, b), dot(b, b), dot(a, outcome), dot(b, outcome)).forEach(
        (value, side) => Number.isFinite(value) && estimates[side]![place]!.push(value),
      );
    });
  }
  return SIDES.flatMap((side, at) =>
    estimates[at]!.flatMap((values, place) => {
      if (values.length === 0) return [];
      const sorted = Float64Array.from(values).sort();
      return {
        side,
        contexts: sizes[place]!,
        low: quantileOf(sorted, 0.1),
        median: quantileOf(sorted, 0.5),
        high: quantileOf(sorted, 0.9),
        above: mean(values.map((value) => Number(value > 0))),
      };
    }),
  );
}
