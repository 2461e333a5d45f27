import type { Table } from '../report/tables.js';

/** How many observations were left out, by reason. A reason reads after "dropped:", as in "under 15 weeks". */
export type Dropped = Record<string, number>;

export function countDropped(dropped: Dropped, reason: string, count = 1): void {
  if (count > 0) dropped[reason] = (dropped[reason] ?? 0) + count;
}

export function describeDropped(dropped: Dropped): string {
  const reasons = Object.entries(dropped).map(([reason, count]) => `${reason} (${count})`);
  return `Dropped: ${reasons.join('; ') || 'nothing'}.`;
}

export function droppedTable(dropped: Dropped, name = 'dropped'): Table {
  return {
    name,
    caption: 'What was left out',
    columns: [{ header: 'Reason', prose: true }, { header: 'Count' }],
    rows: Object.entries(dropped),
  };
}
