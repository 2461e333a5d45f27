import * as tf from '@tensorflow/tfjs';
import type { Backend } from '../../../backend/backend.js';
import { countOf, type Points, rowOf } from '../../../stats/points.js';

/** Where the matrix products run. They are fp32 whatever its precision. */
export type Multiplier = Pick<Backend, 'ops' | 'tidy'>;

/** Rows multiplied at a time: few enough for their products to stay in the cache. */
const ROWS_AT_ONCE = 2048;

/** A copy of these rows, in `values` if given. */
export function pointsAt(
  points: Points,
  rows: ArrayLike<number>,
  values = new Float32Array(rows.length * points.width),
): Points {
  for (let at = 0; at < rows.length; at++) values.set(rowOf(points, rows[at]!), at * points.width);
  return { values, width: points.width };
}

export function squaredLengths({ values, width }: Points): Float64Array {
  const lengths = new Float64Array(values.length / width);
  for (let row = 0, at = 0; row < lengths.length; row++) {
    let total = 0;
    for (const end = at + width; at < end; at++) total += values[at]! * values[at]!;
    lengths[row] = total;
  }
  return lengths;
}

/** [points, others] */
export function dotProducts(multiplier: Multiplier, points: Points, others: Points): Float32Array {
  const matrix = (of: Points): tf.Tensor => tf.tensor(of.values, [countOf(of), of.width]);
  const products = multiplier.tidy(() => multiplier.ops.linear(matrix(points), { weight: matrix(others) }));
  try {
    return products.dataSync<'float32'>();
  } finally {
    products.dispose();
  }
}

export interface Nearest {
  /** Each point's nearest centre; the first on a tie. */
  labels: Int32Array;
  /** Squared. */
  distances: Float64Array;
}

export function nearestCentres(
  multiplier: Multiplier,
  points: Points,
  centres: Points,
  lengths = squaredLengths(points),
): Nearest {
  const { values, width } = points;
  const centreLengths = squaredLengths(centres);
  const labels = new Int32Array(lengths.length);
  const distances = new Float64Array(lengths.length);
  for (let first = 0; first < lengths.length; first += ROWS_AT_ONCE) {
    const part = { values: values.subarray(first * width, (first + ROWS_AT_ONCE) * width), width };
    const products = dotProducts(multiplier, part, centres);
    for (let row = first, at = 0; at < products.length; row++) {
      let least = Infinity;
      for (let centre = 0; centre < centreLengths.length; centre++) {
        const distance = centreLengths[centre]! - 2 * products[at++]!;
        if (distance >= least) continue;
        least = distance;
        labels[row] = centre;
      }
      distances[row] = Math.max(0, least + lengths[row]!);
    }
  }
  return { labels, distances };
}
