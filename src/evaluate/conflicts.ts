import { hash } from 'node:crypto';
import { emptyConfusion, labelMetrics, type Metrics } from './metrics.js';

export type Slice = Pick<Metrics, 'count' | 'accuracy' | 'macroF1'>;

/**
 * Scores the texts whose entities have different labels. A text's rows may lie anywhere in the file, so each row
 * leaves 8 bytes: a hash of its text, whose lowest bits give way to the row's cell of the confusion matrix.
 */
export class Conflicts {
  private rows = new BigUint64Array(1024);
  private count = 0;
  private readonly cellBits: bigint;
  private last?: { text: string; key: bigint };

  constructor(private readonly labels: string[]) {
    this.cellBits = BigInt(Math.ceil(Math.log2(labels.length ** 2)));
  }

  add(text: string, truth: number, predicted: number): void {
    if (this.last?.text !== text) {
      this.last = { text, key: BigInt(`0x${hash('sha256', text).slice(0, 16)}`) << this.cellBits };
    }
    if (this.count === this.rows.length) {
      const larger = new BigUint64Array(2 * this.count);
      larger.set(this.rows);
      this.rows = larger;
    }
    this.rows[this.count++] = this.last.key | BigInt(truth * this.labels.length + predicted);
  }

  /** Null if no text mixes labels. */
  slice(): Slice | null {
    const { labels, cellBits } = this;
    // Sorting brings the rows of a text together, in the order of their true labels.
    const rows = this.rows.subarray(0, this.count).sort();
    const cellOf = (row: number): number => Number(BigInt.asUintN(Number(cellBits), rows[row]!));
    const truthOf = (row: number): number => Math.floor(cellOf(row) / labels.length);
    const confusion = emptyConfusion(labels);
    for (let first = 0, end = 1; first < rows.length; first = end++) {
      while (end < rows.length && rows[end]! >> cellBits === rows[first]! >> cellBits) end++;
      if (truthOf(first) === truthOf(end - 1)) continue;
      for (let row = first; row < end; row++) confusion[truthOf(row)]![cellOf(row) % labels.length]!++;
    }
    const { count, accuracy, macroF1 } = labelMetrics(labels, confusion);
    return count === 0 ? null : { count, accuracy, macroF1 };
  }
}
