import { type BatchShape, commonShape, shapeOf } from '../../data/batch/shape.js';
import type { Target } from '../../data/batch/targets.js';

/** One step's batch, cut into the passes that accumulate its gradient. */
export type Passes = Target[][];

export interface Bucket {
  shape: BatchShape;
  /** Its smallest and its largest step: one to record, and another to check the recording with. */
  examples: [Passes, Passes];
}

/** Where steps are divided, as quantiles. The rare large ones get buckets of their own. */
const BY_TEXT_LENGTH = [0.7];
const BY_TOKENS = [0.35, 0.7, 0.93];

function divided<Item>(items: Item[], size: (item: Item) => number, quantiles: number[]): Item[][] {
  const sorted = items.toSorted((a, b) => size(a) - size(b));
  const edges = [0, ...quantiles, 1].map((quantile) => Math.round(quantile * items.length));
  return edges
    .slice(1)
    .flatMap((edge, part) => (edge > edges[part]! ? [sorted.slice(edges[part], edge)] : []));
}

/** At most eight shapes that between them hold every one of `steps` with little padding, smallest first. */
export function planBuckets(steps: Passes[]): Bucket[] {
  const measured = steps.map((passes) => ({ passes, shapes: passes.map((targets) => shapeOf(targets)) }));
  const largest =
    (size: keyof BatchShape) =>
    (step: (typeof measured)[number]): number =>
      Math.max(...step.shapes.map((shape) => shape[size]));
  const buckets = divided(measured, largest('textLength'), BY_TEXT_LENGTH)
    .flatMap((group) => divided(group, largest('tokens'), BY_TOKENS))
    .map((group): Bucket => ({
      shape: commonShape(group.flatMap(({ passes }) => passes)),
      examples: [group[0]!.passes, group.at(-1)!.passes],
    }));
  const distinct = new Map(buckets.map((bucket) => [JSON.stringify(bucket.shape), bucket]));
  return [...distinct.values()].sort(
    (a, b) => a.shape.tokens - b.shape.tokens || a.shape.textLength - b.shape.textLength,
  );
}
