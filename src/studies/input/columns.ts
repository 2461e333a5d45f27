import { quoted } from '../../base/lists.js';
import { InputError } from '../../errors.js';
import type { Observed } from '../../events.js';
import { type Entry, type Fields, inputError } from '../../io/table/entry.js';
import { sourceName } from '../../io/table/source.js';
import { readTable, type TableOptions } from '../../io/table/table.js';
import { columnsOf } from '../../io/table/write.js';
import type { DateOrder } from '../choices.js';
import type { ColumnContext, ColumnType } from './collector.js';
import { assignRoles, type ChosenColumns, roleCounter, type RoleSpec } from './roles.js';

/** A file in any format of the table reader, or its rows. */
export type TableInput = string | readonly object[];

export interface ColumnOptions extends Observed {
  /** The column of a role, where its name is not a usual one. */
  columns?: ChosenColumns;
  /** For dates such as 01/02/2015, where the column does not show it. */
  dateOrder?: DateOrder;
  encoding?: string;
  sheet?: string | number;
}

export interface ColumnSpec<Values = unknown> extends RoleSpec {
  type: ColumnType<Values>;
}

type ValuesOf<Spec extends ColumnSpec> =
  | (Spec extends ColumnSpec<infer Values> ? Values : never)
  | (Spec extends { optional: true } ? undefined : never);

export interface TableColumns<Specs extends Record<string, ColumnSpec>> {
  /** For messages. */
  file: string;
  length: number;
  /** All the file's columns, and those that were taken for the roles. */
  header: string[];
  names: Partial<Record<keyof Specs, string>>;
  values: { [Name in keyof Specs]: ValuesOf<Specs[Name]> };
  /** All the cells of the last row. */
  last: Fields;
  /** Such as "line 7", for a row from 0. */
  placeOf: (row: number) => string;
  contextOf: (column: string) => ColumnContext;
}

const HEAD_ROWS = 1000;

export const inputName = (data: TableInput): string =>
  typeof data === 'string' ? sourceName(data) : 'the rows';

/** A table's records in batches, none of them empty. A record that cannot be read ends it. */
export async function* recordsOf(data: TableInput, options: TableOptions): AsyncGenerator<Entry[]> {
  const batches =
    typeof data === 'string'
      ? readTable(data, options)
      : [data.map((fields, row): Entry => ({ place: `row ${row + 1}`, fields: fields as Fields }))];
  for await (const entries of batches) {
    const faulty = entries.find(({ fault }) => fault !== undefined);
    if (faulty) throw inputError(inputName(data), faulty.place, faulty.fault!);
    if (entries.length > 0) yield entries;
  }
}

/** Rows' places, kept as runs of consecutive numbers: a price file can have millions. */
class Places {
  private readonly runs: { row: number; place: string }[] = [];

  add(firstRow: number, entries: Entry[]): void {
    const isRun = Places.after(entries[0]!.place, entries.length - 1) === entries.at(-1)!.place;
    (isRun ? entries.slice(0, 1) : entries).forEach(({ place }, offset) =>
      this.runs.push({ row: firstRow + offset, place }),
    );
  }

  of(row: number): string {
    const run = this.runs.findLast((start) => start.row <= row)!;
    return Places.after(run.place, row - run.row);
  }

  private static after(place: string, rows: number): string {
    return place.replace(/\d+$/, (number) => String(Number(number) + rows));
  }
}

/** Reads the columns that play the given roles, each as its type, and keeps no others. */
export async function readColumns<const Specs extends Record<string, ColumnSpec>>(
  data: TableInput,
  specs: Specs,
  options: ColumnOptions & Pick<TableOptions, 'headerless'> = {},
): Promise<TableColumns<Specs>> {
  const file = inputName(data);
  const places = new Places();
  const head: Fields[] = [];
  let delimiter: string | undefined;
  const contextOf = (column: string): ColumnContext => ({
    dateOrder: options.dateOrder,
    head,
    delimiter,
    refuse: (row, causeAndFix) =>
      inputError(file, `${places.of(row)}, column ${quoted(column)}`, causeAndFix),
  });
  const header = new Set<string>();
  const taken = new Map<string, { name: string; collector: ReturnType<ColumnType<unknown>> }>();
  let length = 0;
  let last: Fields = {};

  for await (const entries of recordsOf(data, {
    ...options,
    headerScore: roleCounter(specs, options.columns),
    onDelimiter: (found) => (delimiter = found),
  })) {
    places.add(length, entries);
    head.push(...entries.slice(0, HEAD_ROWS - head.length).map(({ fields }) => fields));
    const known = header.size;
    for (const name of columnsOf(entries.map(({ fields }) => fields))) header.add(name);
    // JSON rows leave out what they lack, so an optional column can first appear late.
    if (header.size > known) {
      for (const [role, name] of Object.entries(assignRoles(file, specs, [...header], options.columns))) {
        if (taken.has(role)) continue;
        const collector = specs[role]!.type(contextOf(name));
        for (let row = 0; row < length; row++) collector.push(undefined);
        taken.set(role, { name, collector });
      }
    }
    for (const { name, collector } of taken.values())
      for (const { fields } of entries) collector.push(fields[name]);
    length += entries.length;
    last = entries.at(-1)!.fields;
  }
  if (header.size === 0) throw new InputError(`${file}: no rows. Give a table with a header and data.`);

  const roles = [...taken];
  return {
    file,
    length,
    header: [...header],
    names: Object.fromEntries(roles.map(([role, { name }]) => [role, name])),
    values: Object.fromEntries(roles.map(([role, { collector }]) => [role, collector.finish()])),
    last,
    placeOf: (row) => places.of(row),
    contextOf,
  } as TableColumns<Specs>;
}
