import { stringify } from 'csv-stringify/sync';
import { cut } from '../../base/lists.js';
import { escapeFormula } from './formulas.js';

interface CsvOptions {
  /** By default every key that has a value in some row, in the order of first appearance. */
  columns?: readonly string[];
  /** False for rows that go on from an earlier call. */
  header?: boolean;
  delimiter?: string;
}

const ROWS_IN_PIECE = 1000;

export function columnsOf(rows: readonly object[]): string[] {
  const names = new Set<string>();
  for (const row of rows as readonly Record<string, unknown>[]) {
    for (const name in row) if (row[name] !== undefined) names.add(name);
  }
  return [...names];
}

/** CSV in pieces of whole lines. Lists and objects become JSON, and no cell can run as a formula. */
export function* csvLines(rows: readonly object[], options: CsvOptions = {}): Generator<string> {
  const { columns = columnsOf(rows), header = true, delimiter } = options;
  const write = (records: unknown[][]): string =>
    stringify(records, {
      delimiter,
      // A spreadsheet that splits at semicolons or tabs must not find a formula in the middle of a cell.
      quoted_match: /[;,\t\r\n]/,
      cast: { string: escapeFormula, boolean: String, date: (date) => date.toISOString() },
    });
  if (header && columns.length > 0) yield write([[...columns]]);
  for (const piece of cut(rows as readonly Record<string, unknown>[], ROWS_IN_PIECE)) {
    // Arrays, as csv-stringify would read a column named "a.b" as a path.
    yield write(piece.map((row) => columns.map((name) => row[name])));
  }
}
