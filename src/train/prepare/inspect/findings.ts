/** Something about one row. Rows that are `set aside` or `shared` are not used; the others are. */
export interface Finding {
  kind: 'set aside' | 'shared' | 'mended' | 'conflict' | 'repeat' | 'unreadable' | 'long';
  file: string;
  place: string;
  cause: string;
}

export interface Spread {
  median: number;
  p95: number;
  max: number;
}

/** By nearest rank, so each figure is some text's length. */
export function spreadOf(lengths: Iterable<number>): Spread {
  const sorted = Uint32Array.from(lengths).sort();
  const at = (share: number): number => sorted[Math.ceil(share * sorted.length) - 1] ?? 0;
  return { median: at(0.5), p95: at(0.95), max: at(1) };
}

/** Rows by label, in the order of `labels`. */
export function labelCounts(rows: readonly { label?: string }[], labels: string[]): Record<string, number> {
  const counts = new Map(labels.map((label) => [label, 0]));
  for (const { label = '' } of rows) counts.set(label, (counts.get(label) ?? 0) + 1);
  return Object.fromEntries(counts);
}
