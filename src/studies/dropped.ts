import type { Report } from '../report/write.js';

/** How many observations were left out, by reason. A reason reads after "dropped:", as in "under 15 weeks". */
export type Dropped = Record<string, number>;

export function countDropped(dropped: Dropped, reason: string, count = 1): void {
  if (count > 0) dropped[reason] = (dropped[reason] ?? 0) + count;
}

export function describeDropped(dropped: Dropped): string {
  const reasons = Object.entries(dropped).map(([reason, count]) => `${reason} (${count})`);
  return `Dropped: ${reasons.join('; ') || 'nothing'}.`;
}

/**
 * The last section of a report. It is empty, and so not shown, if nothing was left out.
 * @internal Or the published types would reach Vega-Lite's, which do not compile.
 */
export function droppedSection(dropped: Dropped): Report['sections'][number] {
  const rows = Object.entries(dropped);
  const columns = [{ header: 'Reason', prose: true }, { header: 'Count' }];
  return {
    heading: 'Left out',
    blocks: rows.length > 0 ? [{ name: 'dropped', caption: 'What was left out', columns, rows }] : [],
  };
}
