import type { Table } from '../../report/tables.js';
import { describeDropped, type Dropped } from '../../studies/dropped.js';
import type { OutOptions } from '../../studies/output.js';
import { finishProgress } from '../progress.js';

export type Flags<Options> = Options & { json?: boolean };

interface Shown {
  /** What standard output gets without --json. */
  blocks: () => (string | Table)[] | Promise<(string | Table)[]>;
  /** These go to standard error, with or without --json. */
  notes?: string[];
  dropped?: Dropped;
  /** What to say if there was no --out. */
  hint?: string;
}

export async function showResult(
  result: object,
  { json, out }: Flags<OutOptions>,
  { blocks, notes = [], dropped = {}, hint }: Shown,
): Promise<void> {
  finishProgress();
  if (json) console.log(JSON.stringify(result));
  else {
    const { tableText } = await import('../../report/table-formats.js');
    const texts = (await blocks()).map((block) => (typeof block === 'string' ? block : tableText(block)));
    if (texts.length > 0) console.log(texts.join('\n\n'));
  }
  for (const note of notes) console.error(note);
  if (Object.keys(dropped).length > 0) console.error(describeDropped(dropped));
  const { report } = result as { report?: string };
  if (out !== undefined) console.error(`Wrote ${report ? `${report} and the tables beside it` : out}.`);
  else if (hint && !json) console.error(hint);
}
