import { quoted } from '../../base/lists.js';
import type { Fields } from '../../io/table/entry.js';
import type { DateOrder } from '../choices.js';

/** What a collector knows of its column. */
export interface ColumnContext {
  dateOrder?: DateOrder;
  /** The table's first records, whole, for a column whose own values could be read in two ways. */
  head?: readonly Fields[];
  /** Of a delimited text file. */
  delimiter?: string;
  /** Whether cells of the column that the collector does not get have shown a decimal point. */
  showsPoint?: boolean;
  /** The error for a cell, given its row from 0, and the cause and the fix. */
  refuse: (row: number, causeAndFix: string) => Error;
}

/** Takes a column's cells in order. What a cell means can depend on later ones, so values come only at the end. */
export interface Collector<Values> {
  push(cell: unknown): void;
  finish(): Values;
}

export type ColumnType<Values> = (context: ColumnContext) => Collector<Values>;

/** A cell of any format as text; '' if it is empty. */
export function textOf(cell: unknown): string {
  if (typeof cell === 'string') return cell.trim();
  if (cell === null || cell === undefined) return '';
  if (cell instanceof Date) return cell.toJSON() ?? '';
  const isPlain = typeof cell === 'number' || typeof cell === 'bigint' || typeof cell === 'boolean';
  return isPlain ? String(cell) : quoted(cell);
}

/** As R, pandas, Stata, SAS, Yahoo and spreadsheets write a missing value. */
export function isMissing(text: string): boolean {
  return /^(|\.[a-z]?|[-–—]+|#?n\/?a|<na>|nan|nat|null|none|#(div\/0!|value!|num!))$/i.test(text);
}

/** The cells as the file has them. */
export const asCells: ColumnType<unknown[]> = () => {
  const cells: unknown[] = [];
  return { push: (cell) => cells.push(cell), finish: () => cells };
};

/** Checks a column of texts and keeps nothing of it. A second pass reads them, so they are never all in memory. */
export const asCheckedText: ColumnType<void> = ({ refuse }) => {
  let row = 0;
  return {
    push(cell) {
      if (typeof cell === 'object' && cell !== null)
        throw refuse(row, `${quoted(cell)} is not text. Give one string.`);
      row++;
    },
    finish: () => undefined,
  };
};

export function collectAll<Values>(
  type: ColumnType<Values>,
  cells: readonly unknown[],
  context: ColumnContext,
): Values {
  const collector = type(context);
  for (const cell of cells) collector.push(cell);
  return collector.finish();
}
