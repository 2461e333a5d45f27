import { join } from 'node:path';
import { writeOutFile } from '../../io/out-file.js';
import { csvLines } from '../../io/table/write.js';
import { type Side, SIDES } from '../choices.js';
import { type ColumnSpec, readColumns } from '../input/columns.js';
import { asFirms, asIds, type Ids } from '../input/ids.js';
import { asNumbers } from '../input/numbers.js';
import type { DocumentEntry } from './collect.js';
import { SHARES_FILE } from './folder.js';

/** Numbers of clauses, each [contexts, documents]. */
export interface Counts extends Record<Side | 'all', Int32Array[]> {
  documents: DocumentEntry[];
}

const PREFIXES = { negative: 'negative', positive: 'positive', all: 'context' } as const;
const KINDS = ['negative', 'positive', 'all'] as const;

/** Such as `negative_12`, for a context from 0. */
export const shareName = (kind: keyof typeof PREFIXES, context: number): string =>
  `${PREFIXES[kind]}_${context + 1}`;

export const totalAt = (columns: Int32Array[], document: number): number =>
  columns.reduce((total, column) => total + column[document]!, 0);

/** Every share is of all the document's clauses, so a side's shares by context add up to the document's. */
export function writeShares(folder: string, counts: Counts): void {
  function* lines(): Generator<string> {
    for (const [at, { id, firm = null, date = null, clauses }] of counts.documents.entries()) {
      const row: Record<string, unknown> = { document: id, firm, date, clauses };
      for (const side of SIDES) row[side] = totalAt(counts[side], at) / clauses;
      for (const kind of KINDS)
        counts[kind].forEach((column, context) => (row[shareName(kind, context)] = column[at]! / clauses));
      yield* csvLines([row], { header: at === 0 });
    }
  }
  writeOutFile(join(folder, SHARES_FILE), lines());
}

export async function readShares(folder: string, contexts: number): Promise<Counts> {
  const namesOf = (kind: (typeof KINDS)[number]): string[] =>
    Array.from({ length: contexts }, (_, context) => shareName(kind, context));
  const numeric = ['clauses', ...KINDS.flatMap(namesOf)];
  const specs: Record<string, ColumnSpec> = {
    document: { type: asIds },
    firm: { type: asFirms, optional: true },
    ...Object.fromEntries(numeric.map((name) => [name, { type: asNumbers }])),
  };
  const { values, contextOf } = await readColumns(join(folder, SHARES_FILE), specs);
  const [ids, clauses] = [values.document as Ids, values.clauses as Float64Array];
  const firms = values.firm as Ids | undefined;
  const countsOf = (name: string): Int32Array =>
    Int32Array.from(values[name] as Float64Array, (share, row) => {
      if (share >= 0 && share <= 1 && clauses[row]! >= 1) return Math.round(share * clauses[row]!);
      throw contextOf(name).refuse(row, 'not a share of a number of clauses. Restore the file.');
    });
  const all = namesOf('all').map(countsOf);
  const odd = clauses.findIndex((count, row) => totalAt(all, row) !== count);
  if (odd >= 0) {
    const cause = `not the sum of its ${contexts} contexts' clauses. Restore the file, or measure the documents again.`;
    throw contextOf('clauses').refuse(odd, cause);
  }
  return {
    documents: Array.from(clauses, (count, row) => ({
      id: ids.levels[ids.codes[row]!] ?? '',
      firm: firms?.levels[firms.codes[row]!],
      clauses: count,
    })),
    all,
    negative: namesOf('negative').map(countsOf),
    positive: namesOf('positive').map(countsOf),
  };
}
