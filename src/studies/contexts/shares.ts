import { join } from 'node:path';
import { writeOutFile } from '../../io/out-file.js';
import { csvLines } from '../../io/table/write.js';
import { type Side, SIDES } from '../choices.js';
import { type ColumnSpec, readColumns } from '../input/columns.js';
import { asFirms, asIds, type Ids } from '../input/ids.js';
import { asNumbers } from '../input/numbers.js';
import type { DocumentEntry } from './collect.js';
import type { FittedContexts } from './fitted.js';
import { SHARES_FILE } from './folder.js';

/** Numbers of clauses, each [contexts, documents]. */
export type Tallies = Record<Side | 'all', Int32Array[]>;

export interface Counts extends Tallies {
  documents: DocumentEntry[];
}

const PREFIXES = { negative: 'negative', positive: 'positive', all: 'context' } as const;
export const KINDS = ['negative', 'positive', 'all'] as const;

/** Such as `negative_12`, for a context from 0. */
export const shareName = (kind: keyof typeof PREFIXES, context: number): string =>
  `${PREFIXES[kind]}_${context + 1}`;

/**
 * The share of a context's clauses that are of one side, in each document. One without the context gets the others'
 * mean: a zero there would tell whether the topic came up, and not in what tone.
 */
export function sharesWithin(own: ArrayLike<number>, all: ArrayLike<number>): Float64Array {
  const shares = new Float64Array(all.length);
  let [total, known] = [0, 0];
  for (let at = 0; at < shares.length; at++) {
    if (all[at] === 0) continue;
    total += shares[at] = own[at]! / all[at]!;
    known++;
  }
  for (let at = 0; at < shares.length; at++) if (all[at] === 0) shares[at] = total / (known || 1);
  return shares;
}

export const totalAt = (columns: Int32Array[], document: number): number =>
  columns.reduce((total, column) => total + column[document]!, 0);

/** A side's share is of its context's clauses, and is empty where there are none. A context's own is of the document's. */
export function writeShares(folder: string, counts: Counts): void {
  function* lines(): Generator<string> {
    for (const [at, { id, firm = null, date = null, clauses }] of counts.documents.entries()) {
      const row: Record<string, unknown> = { document: id, firm, date, clauses };
      for (const side of SIDES) row[side] = totalAt(counts[side], at) / clauses;
      for (const kind of KINDS)
        counts[kind].forEach((column, context) => {
          const whole = kind === 'all' ? clauses : counts.all[context]![at]!;
          row[shareName(kind, context)] = whole > 0 ? column[at]! / whole : null;
        });
      yield* csvLines([row], { header: at === 0 });
    }
  }
  writeOutFile(join(folder, SHARES_FILE), lines());
}

export async function readShares(folder: string, fitted: FittedContexts): Promise<Counts> {
  const contexts = fitted.contexts.length;
  const namesOf = (kind: (typeof KINDS)[number]): string[] =>
    Array.from({ length: contexts }, (_, context) => shareName(kind, context));
  const numeric = ['clauses', ...SIDES, ...KINDS.flatMap(namesOf)];
  const specs: Record<string, ColumnSpec> = {
    document: { type: asIds },
    firm: { type: asFirms, optional: true },
    ...Object.fromEntries(numeric.map((name) => [name, { type: asNumbers }])),
  };
  const { values, contextOf } = await readColumns(join(folder, SHARES_FILE), specs);
  const [ids, clauses] = [values.document as Ids, values.clauses as Float64Array];
  const firms = values.firm as Ids | undefined;
  const countsOf = (name: string, wholes: ArrayLike<number> = clauses): Int32Array =>
    Int32Array.from(values[name] as Float64Array, (share, row) => {
      if (clauses[row]! >= 1 && wholes[row] === 0) return 0;
      if (share >= 0 && share <= 1 && clauses[row]! >= 1) return Math.round(share * wholes[row]!);
      throw contextOf(name).refuse(row, 'not a share of a number of clauses. Restore the file.');
    });
  const all = namesOf('all').map((name) => countsOf(name));
  function requireSum(name: string, totals: Float64Array | Int32Array, columns: Int32Array[]): void {
    const odd = totals.findIndex((total, row) => totalAt(columns, row) !== total);
    if (odd < 0) return;
    const cause = `not the sum of its ${contexts} contexts' clauses. Restore the file, or measure the documents again.`;
    throw contextOf(name).refuse(odd, cause);
  }
  requireSum('clauses', clauses, all);
  const [negative, positive] = SIDES.map((side) => {
    const columns = namesOf(side).map((name, at) =>
      countsOf(name, fitted.sharesOfDocument ? clauses : all[at]),
    );
    requireSum(side, countsOf(side), columns);
    return columns;
  });
  return {
    documents: Array.from(clauses, (count, row) => ({
      id: ids.levels[ids.codes[row]!] ?? '',
      firm: firms?.levels[firms.codes[row]!],
      clauses: count,
    })),
    all,
    negative: negative!,
    positive: positive!,
  };
}

/** `negative_12` is "Negative, context 12". */
export const shareLabel = (name: string): string =>
  name.replace(/^./, (first) => first.toUpperCase()).replace('_', ', context ');
