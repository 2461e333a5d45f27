import { quoted } from '../../base/lists.js';
import { type Entry, type Fields, inputError } from './entry.js';
import type { ValueTest } from './swallowed-rows.js';

/** A row of cells, before any header has named them. */
export interface GridRow {
  place: string;
  cells: string[];
  fault?: string;
}

export interface Sheet {
  name: string;
  rows: GridRow[];
}

/** How a command knows its own header. */
export interface HeaderOptions {
  /** How much a row looks like the header; 0 if it cannot be. */
  headerScore: (cells: string[]) => number;
  /** The columns' names, if these first rows show a file with no header. */
  headerless?: (rows: string[][]) => string[] | undefined;
  /** Told what separates the cells of a text file, which hints at its decimal mark. */
  onDelimiter?: (delimiter: string) => void;
  isLabel?: ValueTest;
}

export const HEADER_SEARCH_ROWS = 20;

export const isFilled = (cell: string): boolean => cell.trim() !== '';

export function headerlessNames(rows: GridRow[], { headerless }: HeaderOptions): string[] | undefined {
  const filled = rows.slice(0, HEADER_SEARCH_ROWS).filter(({ cells }) => cells.some(isFilled));
  return filled.length > 0 ? headerless?.(filled.map(({ cells }) => cells)) : undefined;
}

/** A value of a workbook or a Parquet file as a CSV file would have it. A date is a clock's reading, with no zone. */
export function cellText(value: unknown): string {
  if (typeof value === 'string') return value;
  if (value === null || value === undefined) return '';
  if (typeof value === 'boolean') return value ? 'TRUE' : 'FALSE';
  if (value instanceof Date) return value.toJSON()?.replace(/(T00:00:00\.000)?Z$/, '') ?? '';
  return typeof value === 'number' ? String(value) : JSON.stringify(value);
}

/** How many of the rows below a header belong to it: CSMAR puts a row of descriptions there, and then one of units. */
export function headerNotes(below: GridRow[]): number {
  return below.slice(0, 2).findIndex(({ cells }) => /^(没有单位|No ?Unit)$/.test(cells[0] ?? '')) + 1;
}

/** Turns consecutive batches of rows into entries. Without `names`, the first row that is not empty is the header. */
export function rowNamer(file: string, fixWideRow: string, names?: string[]): (rows: GridRow[]) => Entry[] {
  let afterBlank = false;
  return (rows) => {
    const entries: Entry[] = [];
    for (let at = 0; at < rows.length; at++) {
      const { place, cells, fault } = rows[at]!;
      if (fault === undefined && !cells.some(isFilled)) afterBlank = true;
      else if (names === undefined) {
        if (fault !== undefined) throw inputError(file, place, fault);
        names = headerNames(file, place, cells);
        at += headerNotes(rows.slice(at + 1));
      } else if (!repeatsHeader(names, cells)) {
        const entry: Entry = { place, fields: fieldsOf(names, cells) };
        if (fault !== undefined) entry.fault = fault;
        else if (cells.length > names.length && cells.slice(names.length).some(isFilled)) {
          entry.fault = `${cells.length} cells, but the header has ${names.length}. ${fixWideRow}`;
          entry.fields = fieldsOf(names, cells, cells.length);
        }
        if (afterBlank) entry.afterBlank = true;
        afterBlank = false;
        entries.push(entry);
      }
    }
    return entries;
  };
}

function headerNames(file: string, place: string, cells: string[]): string[] {
  const names = cells.slice(0, cells.findLastIndex(isFilled) + 1).map((name) => name.trim());
  const seen = new Set<string>();
  for (const name of names.filter(isFilled)) {
    if (seen.has(name)) throw inputError(file, place, `two columns are named ${quoted(name)}. Rename one.`);
    seen.add(name);
  }
  return names;
}

/** Files that were joined end to end repeat their header, and with it any byte order mark, which `trim` takes off. */
function repeatsHeader(names: string[], cells: string[]): boolean {
  return names.length > 1 && names.every((name, column) => cells[column]?.trim() === name);
}

function fieldsOf(names: string[], cells: string[], width = names.length): Fields {
  const fields: Fields = {};
  for (let column = 0; column < width; column++) {
    const cell = cells[column] ?? '';
    if (names[column] || isFilled(cell)) fields[names[column] || `column ${column + 1}`] = cell;
  }
  return fields;
}
