import { quoted } from '../../base/lists.js';
import { type Entry, type Fields, isObject } from './entry.js';
import type { HeaderOptions } from './grid.js';

/** A JSON object that holds nothing but objects. */
export type Keyed = Record<string, Fields>;

export function isKeyed(item: unknown): item is Keyed {
  if (!isObject(item)) return false;
  for (const key in item) if (!isObject(item[key])) return false;
  return true;
}

/**
 * The rows of `{id: {column: value}}`, or of `{column: {index: value}}`, which pandas writes by default. Undefined if
 * neither level has the columns that the command knows.
 */
export function keyedEntries(item: Keyed, { headerScore }: HeaderOptions): Entry[] | undefined {
  const [outer, records] = [Object.keys(item), Object.values(item)];
  const [asColumns, asRows] = [headerScore(outer), headerScore(Object.keys(records[0] ?? {}))];
  if (asRows === 0 && (asColumns === 0 || outer.length === 1)) return undefined;
  if (asRows > asColumns)
    return outer.map((id) => ({ place: `key ${quoted(id)}`, fields: { id, ...item[id] } }));
  return [...new Set(records.flatMap((column) => Object.keys(column)))].map((index) => ({
    place: `key ${quoted(index)}`,
    fields: Object.fromEntries(outer.map((name) => [name, item[name]![index] ?? null])),
  }));
}
