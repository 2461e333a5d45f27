import { groupBy } from '../base/group-by.js';

export const percent = (share: number): string => `${(100 * share).toFixed(1)}%`;

const SHOWN = 3;

/** A block for each kind of item: its count and its first lines, or with `all`, every line. */
export function listByKind(items: { kind: string; line: string }[], all = false): string[] {
  return [...groupBy(items, ({ kind }) => kind)].map(([kind, members]) => {
    const lines = (all ? members : members.slice(0, SHOWN)).map(({ line }) => line);
    if (lines.length < members.length)
      lines.push(`and ${members.length - lines.length} more, which --all lists`);
    return `${kind} (${members.length})\n  ${lines.join('\n  ')}`;
  });
}
