import { type Random, seededRandom } from '../../base/random.js';
import { reshuffle } from '../../stats/shuffle.js';
import { type Classifier, type LabelledRows, rowCount, type SparseMatrix } from './sparse.js';
import { type FeatureColumns, growTree, type Tree } from './tree.js';

function sortedColumns({ width, starts, columns, values }: SparseMatrix): FeatureColumns {
  const rowOf = new Int32Array(values.length);
  for (let row = 1; row < starts.length; row++) rowOf.fill(row - 1, starts[row - 1], starts[row]);
  const entries = Array.from({ length: width }, (): number[] => []);
  columns.forEach((column, entry) => entries[column]!.push(entry));
  const sorted = emptyColumns(width, values.length);
  let filled = 0;
  entries.forEach((ofColumn, column) => {
    for (const entry of ofColumn.sort((a, b) => values[b]! - values[a]!)) {
      sorted.rows[filled] = rowOf[entry]!;
      sorted.values[filled++] = values[entry]!;
    }
    sorted.starts[column + 1] = filled;
  });
  return sorted;
}

function emptyColumns(width: number, entries: number): FeatureColumns {
  return {
    features: new Int32Array(width).map((_, feature) => feature),
    starts: new Int32Array(width + 1),
    rows: new Int32Array(entries),
    values: new Float32Array(entries),
  };
}

/** Copies the drawn rows' entries, with the features in a new order, so that a node reads one run of memory. */
function deal(all: FeatureColumns, draws: Int32Array, into: FeatureColumns, random: Random): void {
  const { features, starts, rows, values } = into;
  reshuffle(features, random);
  for (let column = 0, filled = 0; column < features.length; column++) {
    const end = all.starts[features[column]! + 1]!;
    for (let entry = all.starts[features[column]!]!; entry < end; entry++) {
      rows[filled] = all.rows[entry]!;
      values[filled] = all.values[entry]!;
      // Without a branch, which would be mispredicted a third of the time.
      filled += -draws[all.rows[entry]!]! >>> 31;
    }
    starts[column + 1] = filled;
  }
}

/** Draws as many rows as there are, in proportion to their weights. */
function drawRows(runningWeights: Float64Array, random: Random): Int32Array {
  const draws = new Int32Array(runningWeights.length);
  for (let left = draws.length; left > 0; left--) {
    const point = random() * runningWeights[draws.length - 1]!;
    let low = 0;
    for (let high = draws.length - 1; low < high;) {
      const middle = (low + high) >>> 1;
      if (runningWeights[middle]! > point) high = middle;
      else low = middle + 1;
    }
    draws[low]!++;
  }
  return draws;
}

function vote(forest: Tree[], classes: number, matrix: SparseMatrix): number[][] {
  const { width, starts, columns, values } = matrix;
  const votes = Array.from({ length: rowCount(matrix) }, () => new Array<number>(classes).fill(0));
  const dense = new Float32Array(width);
  for (const { features, thresholds, children, shares } of forest) {
    for (let row = 0; row < votes.length; row++) {
      const end = starts[row + 1]!;
      for (let entry = starts[row]!; entry < end; entry++) dense[columns[entry]!] = values[entry]!;
      let node = 0;
      while (features[node]! >= 0)
        node = children[node]! + (dense[features[node]!]! > thresholds[node]! ? 0 : 1);
      for (let label = 0; label < classes; label++)
        votes[row]![label]! += shares[children[node]! + label]! / forest.length;
      for (let entry = starts[row]!; entry < end; entry++) dense[columns[entry]!] = 0;
    }
  }
  return votes;
}

/**
 * scikit-learn's `RandomForestClassifier`, for features that are never negative. Row weights resample: they are
 * the chances of being drawn for a tree. Its scores are probabilities.
 */
export function fitForest(
  { features, truth, classes, weights }: LabelledRows,
  { trees = 100, seed = 0 } = {},
): Classifier {
  const random = seededRandom('forest', seed);
  const all = sortedColumns(features);
  const columns = emptyColumns(features.width, features.values.length);
  let total = 0;
  const runningWeights = Float64Array.from(truth, (_, row) => (total += weights?.[row] ?? 1));
  const labels = Int32Array.from(truth);
  const forest = Array.from({ length: trees }, () => {
    const draws = drawRows(runningWeights, random);
    deal(all, draws, columns, random);
    return growTree(
      { columns, truth: labels, classes, draws },
      Math.floor(Math.sqrt(features.width)),
      random,
    );
  });
  return (others) => vote(forest, classes, others);
}
