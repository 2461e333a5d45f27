import { seededRandom } from '../base/random.js';

/** A statistic on the data, and on each resample of it. */
export interface Resampled {
  observed: number;
  draws: Float64Array;
  /** How many clusters the data has. */
  clusters: number;
}

/** Gives several statistics of rows that count `weights[row]` times each. */
export type Statistics = (weights: Int32Array) => number[];

interface BootstrapOptions {
  resamples?: number;
  seed?: number;
}

/** Resamples whole clusters: rows with equal keys. All the statistics see the same resamples, so they are paired. */
export function bootstrap(
  keys: readonly unknown[],
  statistics: Statistics,
  { resamples = 1000, seed = 0 }: BootstrapOptions = {},
): Resampled[] {
  const ids = new Map<unknown, number>();
  const clusterOf = Int32Array.from(keys, (key) => ids.get(key) ?? ids.set(key, ids.size).size - 1);
  const clusters = ids.size;
  const weights = new Int32Array(keys.length).fill(1);
  const results = statistics(weights).map((observed) => ({
    observed,
    draws: new Float64Array(resamples),
    clusters,
  }));
  const random = seededRandom('bootstrap', seed);
  const drawn = new Int32Array(clusters);
  for (let resample = 0; resample < resamples; resample++) {
    drawn.fill(0);
    for (let left = clusters; left > 0; left--) drawn[Math.floor(random() * clusters)]!++;
    for (let row = 0; row < weights.length; row++) weights[row] = drawn[clusterOf[row]!]!;
    statistics(weights).forEach((value, index) => (results[index]!.draws[resample] = value));
  }
  return results;
}

export function difference(from: Resampled, taken: Resampled): Resampled {
  return {
    observed: from.observed - taken.observed,
    draws: from.draws.map((value, resample) => value - taken.draws[resample]!),
    clusters: from.clusters,
  };
}

/** The mean of each list of values. */
export function means(lists: (readonly number[])[]): Statistics {
  const columns = lists.map((values) => Float64Array.from(values));
  return (weights) => {
    const count = weights.reduce((total, weight) => total + weight, 0);
    return columns.map((values) => {
      let total = 0;
      for (let row = 0; row < values.length; row++) total += weights[row]! * values[row]!;
      return total / count;
    });
  };
}

/** The macro-F1 of each list of predicted classes, over the classes that occur in it or in the truth. */
export function macroF1s(
  truth: readonly number[],
  classes: number,
  predictions: (readonly number[])[],
): Statistics {
  // With each class's support known, the few wrong rows tell the rest.
  const mistakes = predictions.map((predicted) => {
    const rows = Int32Array.from(truth.keys()).filter((row) => predicted[row] !== truth[row]);
    return { rows, truths: rows.map((row) => truth[row]!), wrong: rows.map((row) => predicted[row]!) };
  });
  const [support, missed, invented] = [
    new Int32Array(classes),
    new Int32Array(classes),
    new Int32Array(classes),
  ];
  return (weights) => {
    support.fill(0);
    for (let row = 0; row < truth.length; row++) support[truth[row]!]! += weights[row]!;
    return mistakes.map(({ rows, truths, wrong }) => {
      missed.fill(0);
      invented.fill(0);
      for (let index = 0; index < rows.length; index++) {
        const weight = weights[rows[index]!]!;
        missed[truths[index]!]! += weight;
        invented[wrong[index]!]! += weight;
      }
      let total = 0;
      let occurring = 0;
      for (let label = 0; label < classes; label++) {
        if (support[label]! + invented[label]! === 0) continue;
        const right = support[label]! - missed[label]!;
        total += (2 * right) / (2 * right + missed[label]! + invented[label]!);
        occurring++;
      }
      return total / occurring;
    });
  };
}
