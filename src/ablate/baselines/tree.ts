import type { Random } from '../../base/random.js';

/** Each feature's positive values, largest first: those of `features[i]` lie from `starts[i]` to the next. */
export interface FeatureColumns {
  features: Int32Array;
  starts: Int32Array;
  rows: Int32Array;
  values: Float32Array;
}

interface Sample {
  /** In random order, so that any run of neighbours is a random choice of features. */
  columns: FeatureColumns;
  truth: Int32Array;
  classes: number;
  /** How often each row was drawn. */
  draws: Int32Array;
}

export interface Tree {
  /** Of each node; −1 at a leaf. */
  features: number[];
  thresholds: number[];
  /** The child for values over the threshold, with its sibling next; at a leaf, its place in `shares`. */
  children: number[];
  /** [leaves, classes] */
  shares: number[];
}

/** A node that is yet to be split. Its rows are those that carry its `mark`. */
interface Pending {
  node: number;
  mark: number;
  counts: number[];
}

/**
 * Grows a Gini tree until its leaves are pure, trying `tries` features at a node, or more until one varies. A
 * split relabels only the few rows that have the feature, and nothing is sorted.
 */
export function growTree({ columns, truth, classes, draws }: Sample, tries: number, random: Random): Tree {
  const { features, starts, rows, values } = columns;
  const tree: Tree = { features: [-1], thresholds: [0], children: [0], shares: [] };
  const marks = new Int32Array(truth.length);
  const above = new Float64Array(classes);
  const best = { purity: 0, column: 0, threshold: 0 };

  /** Tries each cut of one column, from the node's first entry in it. */
  const tryColumn = (column: number, first: number, { mark, counts }: Pending, size: number): void => {
    for (let label = 0; label < classes; label++) above[label] = 0;
    let taken = 0;
    let previous = values[first]!;
    for (let entry = first, end = starts[column + 1]!; entry <= end && taken < size; entry++) {
      if (entry < end && marks[rows[entry]!] !== mark) continue;
      const value = entry < end ? values[entry]! : 0;
      if (value < previous) {
        let purity = 0;
        for (let label = 0; label < classes; label++) {
          const high = above[label]!;
          const low = counts[label]! - high;
          purity += (high * high) / taken + (low * low) / (size - taken);
        }
        if (purity > best.purity) {
          best.purity = purity;
          best.column = column;
          best.threshold = (value + previous) / 2;
        }
      }
      if (entry === end) break;
      above[truth[rows[entry]!]!]! += draws[rows[entry]!]!;
      taken += draws[rows[entry]!]!;
      previous = value;
    }
  };

  const tryColumns = (from: number, to: number, pending: Pending, size: number): void => {
    const { mark } = pending;
    for (let entry = starts[from]!, end = starts[to]!, column = from; entry < end; entry++) {
      if (marks[rows[entry]!] !== mark) continue;
      while (starts[column + 1]! <= entry) column++;
      tryColumn(column, entry, pending, size);
      entry = starts[column + 1]! - 1;
    }
  };

  const findSplit = (pending: Pending, size: number): boolean => {
    const width = features.length;
    best.purity = 0;
    let from = Math.floor(random() * width);
    for (let tried = 0; tried < width && (tried < tries || best.purity === 0);) {
      const count = Math.min(Math.max(1, tries - tried), width - from);
      tryColumns(from, from + count, pending, size);
      tried += count;
      from = (from + count) % width;
    }
    return best.purity > 0;
  };

  const rootCounts = new Array<number>(classes).fill(0);
  draws.forEach((times, row) => (rootCounts[truth[row]!]! += times));
  const stack: Pending[] = [{ node: 0, mark: 0, counts: rootCounts }];
  for (let pending = stack.pop(); pending; pending = stack.pop()) {
    const { node, mark, counts } = pending;
    const size = counts.reduce((total, count) => total + count);
    if (counts.includes(size) || !findSplit(pending, size)) {
      tree.children[node] = tree.shares.length;
      for (const count of counts) tree.shares.push(count / size);
      continue;
    }
    const child = tree.features.length;
    const moved = counts.map(() => 0);
    const end = starts[best.column + 1]!;
    for (let entry = starts[best.column]!; entry < end && values[entry]! > best.threshold; entry++) {
      const row = rows[entry]!;
      if (marks[row] !== mark) continue;
      marks[row] = child;
      moved[truth[row]!]! += draws[row]!;
      counts[truth[row]!]! -= draws[row]!;
    }
    tree.features[node] = features[best.column]!;
    tree.thresholds[node] = best.threshold;
    tree.children[node] = child;
    tree.features.push(-1, -1);
    tree.thresholds.push(0, 0);
    tree.children.push(0, 0);
    stack.push({ node: child + 1, mark, counts }, { node: child, mark: child, counts: moved });
  }
  return tree;
}
