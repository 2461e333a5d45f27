/** Finds rows by firm and period, both whole numbers. NaN for either finds and keeps nothing. */
export class RowIndex {
  private first = Infinity;
  private last = -Infinity;
  /** Each row plus one. An array is many times quicker than a map, where the panel is full enough for one. */
  private readonly rows: Int32Array | Map<number, number>;

  /** `periods` has those of all the rows that may be added. */
  constructor(
    private readonly firmCount: number,
    periods: Float64Array[],
  ) {
    let length = 0;
    for (const own of periods) {
      length += own.length;
      for (let row = 0; row < own.length; row++) {
        if (own[row]! < this.first) this.first = own[row]!;
        if (own[row]! > this.last) this.last = own[row]!;
      }
    }
    const size = firmCount * Math.max(0, this.last - this.first + 1);
    this.rows = size <= 8 * length ? new Int32Array(size) : new Map();
  }

  /** -1 if there is none. */
  get(firm: number, period: number): number {
    const key = this.keyOf(firm, period);
    if (key < 0) return -1;
    return (this.rows instanceof Map ? (this.rows.get(key) ?? 0) : this.rows[key]!) - 1;
  }

  set(firm: number, period: number, row: number): void {
    const key = this.keyOf(firm, period);
    if (key < 0) return;
    if (this.rows instanceof Map) this.rows.set(key, row + 1);
    else this.rows[key] = row + 1;
  }

  private keyOf(firm: number, period: number): number {
    const { first, last } = this;
    return firm >= 0 && period >= first && period <= last ? firm * (last - first + 1) + period - first : -1;
  }
}
