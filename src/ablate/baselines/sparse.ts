/** Compressed rows: the entries of row r lie from `starts[r]` to `starts[r + 1]`, in any order. */
export interface SparseMatrix {
  width: number;
  starts: Int32Array;
  columns: Int32Array;
  values: Float32Array;
}

export function rowCount({ starts }: SparseMatrix): number {
  return starts.length - 1;
}

export function emptyMatrix(rows: number, width: number, entries: number): SparseMatrix {
  return {
    width,
    starts: new Int32Array(rows + 1),
    columns: new Int32Array(entries),
    values: new Float32Array(entries),
  };
}

/** Joins blocks of columns that describe the same rows. */
export function sideBySide(blocks: SparseMatrix[]): SparseMatrix {
  const rows = rowCount(blocks[0]!);
  const joined = emptyMatrix(
    rows,
    blocks.reduce((total, { width }) => total + width, 0),
    blocks.reduce((total, { starts }) => total + starts[rows]!, 0),
  );
  for (let row = 0, filled = 0; row < rows; row++) {
    let offset = 0;
    for (const { width, starts, columns, values } of blocks) {
      for (let entry = starts[row]!; entry < starts[row + 1]!; entry++) {
        joined.columns[filled] = offset + columns[entry]!;
        joined.values[filled++] = values[entry]!;
      }
      offset += width;
    }
    joined.starts[row + 1] = filled;
  }
  return joined;
}

/** What a classifier learns from. */
export interface LabelledRows {
  features: SparseMatrix;
  /** The class of each row, from 0. */
  truth: readonly number[];
  classes: number;
  /** Of each row; 1 by default. */
  weights?: readonly number[];
}

/** Gives a score for each row and class. The highest is the prediction. */
export type Classifier = (features: SparseMatrix) => number[][];

/** Row weights that give every class the same total. */
export function balancedWeights(truth: readonly number[]): number[] {
  const counts = new Map<number, number>();
  for (const label of truth) counts.set(label, (counts.get(label) ?? 0) + 1);
  return truth.map((label) => truth.length / (counts.size * counts.get(label)!));
}
