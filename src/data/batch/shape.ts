import { type Packing, pack } from './packing.js';
import type { Passage, Target } from './targets.js';

/** The sizes of a batch's tensors. The letters are those of src/backend/ops.ts. */
export interface BatchShape extends Pick<Packing, 'tokens' | 'rows' | 'rowLength'> {
  /** S */
  texts: number;
  /** T */
  textLength: number;
  /** E */
  entities: number;
  /** K */
  targetLength: number;
}

export function passagesOf(targets: Target[]): Passage[] {
  return [...new Set(targets.map(({ passage }) => passage))];
}

/** The smallest shape that holds `targets`, in attention rows of at least `leastRowLength`. */
export function shapeOf(targets: Target[], leastRowLength = 0): BatchShape {
  const lengths = passagesOf(targets).map(({ ids }) => ids.length);
  const { tokens, rows, rowLength } = pack(lengths, leastRowLength);
  return {
    tokens,
    rows,
    rowLength,
    texts: lengths.length,
    textLength: Math.max(...lengths),
    entities: targets.length,
    targetLength: Math.max(...targets.map((target) => target.tokens.length)),
  };
}

const sizesOf = (shape: BatchShape): (keyof BatchShape)[] => Object.keys(shape) as (keyof BatchShape)[];

export function fits(targets: Target[], shape: BatchShape): boolean {
  const needed = shapeOf(targets, shape.rowLength);
  return sizesOf(shape).every((size) => needed[size] <= shape[size]);
}

/** The smallest shape that each of `batches` fits. */
export function commonShape(batches: Target[][]): BatchShape {
  const rowLength = batches.reduce((longest, targets) => Math.max(longest, shapeOf(targets).rowLength), 0);
  return batches
    .map((targets) => shapeOf(targets, rowLength))
    .reduce((largest, shape) => {
      for (const size of sizesOf(shape)) largest[size] = Math.max(largest[size], shape[size]);
      return largest;
    });
}
