import { type Random, seededRandom } from '../../../base/random.js';
import { countOf, type Points } from '../../../stats/points.js';
import { reshuffle } from '../../../stats/shuffle.js';
import { sum } from '../../../stats/summary.js';
import {
  dotProducts,
  type Multiplier,
  type Nearest,
  nearestCentres,
  pointsAt,
  squaredLengths,
} from './distances.js';

interface Clustering extends Nearest {
  centres: Points;
  /** The sum of the squared distances. */
  inertia: number;
}

const BATCH = 1024;
/** The first centres are chosen among this many points, whose products with each other are computed once. */
const SEEDING_POINTS = 2048;
export const MOST_CLUSTERS = SEEDING_POINTS / 2;
/** Tried for each first centre. scikit-learn's 2 + ln k too often leaves a cluster without one in many dimensions. */
const CANDIDATES = 32;
/** It ends once the batches' smoothed inertia has gone this many steps without falling by this share. */
const PATIENCE = 10;
const LEAST_GAIN = 1e-3;

/** Greedy k-means++: of several points drawn by their squared distance, each centre is the one that gains most. */
function firstCentres(products: Float32Array, size: number, k: number, random: Random): number[] {
  const lengths = Float64Array.from({ length: size }, (_, row) => products[row * size + row]!);
  const cumulative = new Float64Array(size);
  let closest = new Float64Array(size).fill(Infinity);
  let [trial, best] = [new Float64Array(size), new Float64Array(size)];
  const chosen: number[] = [];

  while (chosen.length < k) {
    let total = 0;
    for (let row = 0; row < size; row++) cumulative[row] = total += chosen.length > 0 ? closest[row]! : 1;
    let [winner, least] = [0, Infinity];
    for (let attempt = 0; attempt < CANDIDATES; attempt++) {
      const mark = random() * total;
      let candidate = 0;
      while (cumulative[candidate]! < mark) candidate++;
      let inertia = 0;
      for (let row = 0, at = candidate * size; row < size; row++) {
        const distance = lengths[candidate]! + lengths[row]! - 2 * products[at++]!;
        inertia += trial[row] = Math.max(0, Math.min(distance, closest[row]!));
      }
      if (inertia < least) [winner, least, best, trial] = [candidate, inertia, trial, best];
    }
    [closest, best] = [best, closest];
    chosen.push(winner);
  }
  return chosen;
}

/** Adds each point to its centre's sum, so that a centre is the mean of all that it has been given. */
function moveCentres(
  centres: Points,
  sums: Float64Array,
  counts: Int32Array,
  batch: Points,
  labels: Int32Array,
): void {
  const { values, width } = batch;
  for (let row = 0, at = 0; row < labels.length; row++) {
    counts[labels[row]!]!++;
    for (let to = labels[row]! * width, end = to + width; to < end; to++) sums[to]! += values[at++]!;
  }
  counts.forEach((count, centre) => {
    if (count === 0) return;
    for (let at = centre * width, end = at + width; at < end; at++) centres.values[at] = sums[at]! / count;
  });
}

/**
 * Mini-batch k-means (Sculley 2010) on these points, as a function of k. The fits share their preparation, and each
 * depends only on the points, k and the seed.
 */
export function kMeansOn(multiplier: Multiplier, points: Points, seed: number): (k: number) => Clustering {
  const count = countOf(points);
  const lengths = squaredLengths(points);
  const shuffledRows = Int32Array.from(lengths.keys());
  reshuffle(shuffledRows, seededRandom(seed, 'k-means'));
  const seeding = pointsAt(points, shuffledRows.subarray(0, SEEDING_POINTS));
  const products = dotProducts(multiplier, seeding, seeding);
  const size = Math.min(BATCH, count);
  const batchValues = new Float32Array(size * points.width);
  const smoothing = Math.max(1 / PATIENCE, size / count);

  return (k) => {
    const random = seededRandom(seed, 'k-means', k);
    const centres = pointsAt(seeding, firstCentres(products, countOf(seeding), k, random));
    const [sums, counts] = [new Float64Array(centres.values.length), new Int32Array(k)];
    const order = shuffledRows.slice();
    let smoothed: number | undefined;

    for (let step = 0, first = 0, least = Infinity, waited = 0; waited < PATIENCE; step++, first += size) {
      if (first + size > count) {
        reshuffle(order, random);
        first = 0;
      }
      const rows = order.subarray(first, first + size);
      const batch = pointsAt(points, rows, batchValues);
      const batchLengths = Float64Array.from(rows).map((row) => lengths[row]!);
      const { labels, distances } = nearestCentres(multiplier, batch, centres, batchLengths);
      moveCentres(centres, sums, counts, batch, labels);
      // The first batch met single points, not means.
      if (step === 0) continue;
      const inertia = sum(distances);
      smoothed = (smoothed ?? inertia) * (1 - smoothing) + inertia * smoothing;
      if (smoothed < least * (1 - LEAST_GAIN)) [least, waited] = [smoothed, 0];
      else waited++;
    }
    const nearest = nearestCentres(multiplier, points, centres, lengths);
    return { centres, ...nearest, inertia: sum(nearest.distances) };
  };
}
