import { parse, resolve } from 'node:path';
import { quoted } from '../../base/lists.js';
import { ranks } from '../../data/rows/columns.js';
import { inputError } from '../../io/table/entry.js';
import { isoDate } from '../calendar.js';
import { asCheckedText, textOf } from '../input/collector.js';
import {
  type ColumnOptions,
  readColumns,
  recordsOf,
  type TableColumns,
  type TableInput,
} from '../input/columns.js';
import { asDays } from '../input/dates.js';
import { asFirms, asGroups, asIds, type Ids } from '../input/ids.js';
import { DATE_NAMES, FIRM_NAMES, roleCounter, TEXT_NAMES } from '../input/roles.js';
import type { Facts } from './facts.js';
import type { ListedFile } from './files.js';

const FACT_COLUMNS = {
  firm: { type: asFirms, names: FIRM_NAMES, optional: true },
  date: { type: asDays, names: ranks('filingdate datefiled filed').concat(DATE_NAMES), optional: true },
  sector: { type: asGroups, names: ranks('sector', 'industry 行业'), optional: true },
} as const;
const ROW_COLUMNS = {
  ...FACT_COLUMNS,
  text: {
    type: asCheckedText,
    names: TEXT_NAMES.text.concat(ranks('paragraph post message'), TEXT_NAMES.headline),
  },
  id: { type: asIds, names: ranks('id', 'document docid'), optional: true },
} as const;
const METADATA_COLUMNS = {
  ...FACT_COLUMNS,
  id: { type: asIds, names: ranks('file filename path', 'id document docid') },
} as const;

const levelAt = (ids: Ids | undefined, row: number): string | undefined => ids?.levels[ids.codes[row]!];

function factsAt({ firm, date, sector }: TableColumns<typeof FACT_COLUMNS>['values'], row: number): Facts {
  const day = date?.[row] ?? NaN;
  return {
    firm: levelAt(firm, row),
    date: Number.isNaN(day) ? undefined : isoDate(day),
    sector: levelAt(sector, row),
  };
}

interface TextRow {
  id: string;
  facts: Facts;
  text: string;
}

/** A table's rows as documents. One without an id is named by its file's `name` and its number from 1. */
export async function* readTextRows(
  { path: file, name }: ListedFile,
  options: ColumnOptions,
): AsyncGenerator<TextRow> {
  const { names, values } = await readColumns(file, ROW_COLUMNS, options);
  const headerScore = roleCounter(ROW_COLUMNS, options.columns);
  let row = 0;
  for await (const entries of recordsOf(file, { ...options, headerScore, onEvent: undefined })) {
    for (const { fields } of entries) {
      const id = levelAt(values.id, row) ?? `${name}#${row + 1}`;
      const cell = fields[names.text!];
      yield { id, facts: factsAt(values, row++), text: textOf(cell) };
    }
  }
}

interface Metadata {
  factsOf(id: string): Facts | undefined;
  /** The ids that no document has asked for. */
  unused(): string[];
}

/** The path without its first part, without its first two, and so on. */
const tailsOf = (path: string): string[] =>
  path.split('/').flatMap((_, from, parts) => (from > 0 ? parts.slice(from).join('/') : []));

/**
 * Finds a document's row in a table, by its id, its path, its file's name, or that name without its extension. Failing
 * that, it is the only row whose path ends with the id, as a document's name may lack its folders.
 */
export function rowFinder(
  ids: Ids,
  { file, placeOf }: { file: string; placeOf: (row: number) => string },
): (id: string) => number | undefined {
  const rows = new Map<string, number>();
  const byTail = new Map<string, number | undefined>();
  for (let row = 0; row < ids.codes.length; row++) {
    const id = levelAt(ids, row);
    if (id === undefined) continue;
    if (rows.has(resolve(id)))
      throw inputError(
        file,
        placeOf(row),
        `${quoted(id)} is also at ${placeOf(rows.get(resolve(id))!)}. Keep one row.`,
      );
    rows.set(resolve(id), row);
    for (const tail of tailsOf(id)) byTail.set(tail, byTail.has(tail) ? undefined : row);
  }
  return (id) => {
    // As `asIds` has them. A Mac may write the é of a file's name in two parts.
    const path = id.normalize();
    const keys = [path, ...tailsOf(path), parse(path).name];
    return keys.map((key) => rows.get(resolve(key))).find((at) => at !== undefined) ?? byTail.get(path);
  };
}

export async function readMetadata(data: TableInput, options: ColumnOptions): Promise<Metadata> {
  const table = await readColumns(data, METADATA_COLUMNS, options);
  const { values } = table;
  const rowOf = rowFinder(values.id, table);
  const unused = new Set([...values.id.codes.keys()].filter((row) => values.id.codes[row]! >= 0));
  return {
    factsOf(id) {
      const row = rowOf(id);
      if (row === undefined) return undefined;
      unused.delete(row);
      return factsAt(values, row);
    },
    unused: () => [...unused].map((row) => levelAt(values.id, row)!),
  };
}
