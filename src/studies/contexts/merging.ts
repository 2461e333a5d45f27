import { seededRandom, shuffled } from '../../base/random.js';
import type { NamedColumn } from '../../stats/least-squares.js';
import { quantileOf } from '../../stats/sorted.js';
import { mean } from '../../stats/summary.js';
import { crossProducts } from '../../stats/vectors.js';
import { type Side, SIDES } from '../choices.js';
import type { Setting } from './selection.js';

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

const DRAWS = 500;

/** OLS on two columns, from their products. One that adds nothing is left out, and its coefficient is NaN. */
function solvePair(aa: number, ab: number, bb: number, ay: number, by: number): [number, number] {
  const determinant = aa * bb - ab * ab;
  if (determinant > 1e-10 * aa * bb)
    return [(bb * ay - ab * by) / determinant, (aa * by - ab * ay) / determinant];
  return aa > 0 ? [ay / aa, NaN] : [NaN, by / bb];
}

/**
 * For each n, the outcome's OLS on the negative and the positive share of n random contexts taken as one. With all
 * of them it is the document-level model. `shares` are the negative ones and then the positive.
 */
export function mergeAtRandom(
  { partial, outcome }: Setting,
  shares: NamedColumn[],
  seed: number,
): MergedEffect[] {
  const k = shares.length / 2;
  // A sum's products are sums of products, so no draw reads the rows.
  const products = crossProducts([...shares.map(({ values }) => partial(values)), outcome]);
  const withOutcome = products[2 * k]!;
  const contexts = Array.from({ length: k }, (_, context) => context);
  const estimates = SIDES.map(() => contexts.map((): number[] => []));
  const random = seededRandom(seed, 'merging');

  for (let draw = 0; draw < DRAWS; draw++) {
    const order = shuffled(contexts, random);
    let [aa, ab, bb, ay, by] = [0, 0, 0, 0, 0];
    order.forEach((context, size) => {
      const [negative, positive] = [products[context]!, products[k + context]!];
      for (let at = 0; at <= size; at++) {
        // The new context meets each earlier one twice, and itself once.
        const [other, times] = [order[at]!, at < size ? 2 : 1];
        aa += times * negative[other]!;
        bb += times * positive[k + other]!;
        ab += (times * (negative[k + other]! + positive[other]!)) / 2;
      }
      ay += withOutcome[context]!;
      by += withOutcome[k + context]!;
      solvePair(aa, ab, bb, ay, by).forEach(
        (value, side) => Number.isFinite(value) && estimates[side]![size]!.push(value),
      );
    });
  }
  return SIDES.flatMap((side, at) =>
    estimates[at]!.flatMap((values, size) => {
      if (values.length === 0) return [];
      const sorted = Float64Array.from(values).sort();
      return {
        side,
        contexts: size + 1,
        low: quantileOf(sorted, 0.1),
        median: quantileOf(sorted, 0.5),
        high: quantileOf(sorted, 0.9),
        above: mean(values.map((value) => Number(value > 0))),
      };
    }),
  );
}
