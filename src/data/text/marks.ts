import { groupBy } from '../../base/group-by.js';
import type { Entry } from '../../io/table/entry.js';

/** A span as an annotation tool or a tagged file gives it. */
export interface Mark extends MarkVerdict {
  entity?: unknown;
  start?: unknown;
  end?: unknown;
  /** Whether the tool counts UTF-16 units. */
  utf16?: boolean;
}

export interface MarkVerdict {
  label?: unknown;
  /** What had to be assumed. */
  mended?: string;
  /** Why it cannot be used. That is no fault of the file's. */
  setAside?: string;
}

/** An entry whose targets, if it has `marks`, come from its format and not from its columns. */
export interface Annotated extends Entry, Omit<MarkVerdict, 'label'> {
  marks?: Mark[];
}

/** The label that most annotators gave to one target. A tie has none. */
export function vote(verdicts: MarkVerdict[]): MarkVerdict {
  const given = verdicts.filter(({ setAside }) => setAside === undefined);
  if (given.length === 0) return verdicts[0]!;
  const tally = [...groupBy(given, ({ label }) => String(label))].sort(([, a], [, b]) => b.length - a.length);
  const [first, second] = tally.map(([, voters]) => voters);
  const { label } = first![0]!;
  if (!second) return { label };
  const counts = tally.map(([name, { length }]) => `${length} ${name}`).join(', ');
  return first!.length === second.length
    ? { setAside: `the annotators are split (${counts})` }
    : { label, mended: `the annotators differ (${counts}); took the commonest` };
}

/** One mark for each span that any annotator made. */
export function mergeMarks(marks: Mark[]): Mark[] {
  return [...groupBy(marks, ({ start, end }) => JSON.stringify([start, end])).values()].map((same) => {
    const { entity, start, end, utf16 } = same[0]!;
    return { entity, start, end, utf16, ...vote(same) };
  });
}

export const NOT_ANNOTATED = 'not annotated, or skipped';
