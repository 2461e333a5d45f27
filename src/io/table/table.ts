import type { ClassReader } from './class-labels.js';
import { delimitedEntries } from './delimited.js';
import type { Entry } from './entry.js';
import { HEADER_SEARCH_ROWS, type HeaderOptions } from './grid.js';
import { jsonLinesEntries, jsonListEntries, jsonObjectEntries } from './json.js';
import { peek, totalLength } from './peek.js';
import { openSource, type Source, type SourceOptions } from './source.js';
import { decode, splitLines, type TextOptions } from './text.js';

/** Reads a text format of the caller's own. Its lines come in batches, each with its line break. */
export type LineReader = (lines: AsyncIterable<string[]>) => AsyncIterable<Entry[]>;

export interface TableOptions extends HeaderOptions, TextOptions, SourceOptions {
  /** Of a workbook: a name, or a number from 1. */
  sheet?: string | number;
  /** For Parquet. Without it, classes stay numbers. */
  readClass?: ClassReader;
  /** Given the first lines of a text that is not JSON, a reader if it is not CSV or TSV either. */
  lineReader?: (head: string[]) => LineReader | undefined;
}

const HEAD_LENGTH = 2 ** 15;

/**
 * The records of a JSON Lines, JSON, CSV, TSV, xlsx or Parquet file, or of standard input for `-`, in small batches.
 * A record that cannot be read comes with a `fault`.
 */
export async function* readTable(file: string, options: TableOptions): AsyncGenerator<Entry[]> {
  const source = await openSource(file, options);
  try {
    if (source.kind === 'text') yield* textEntries(source, options);
    else if (source.kind === 'xlsx') yield* (await import('./xlsx.js')).workbookEntries(source, options);
    else
      yield* (await import('./parquet.js')).parquetEntries(
        source,
        options.hash === undefined,
        options.readClass,
      );
  } finally {
    source.close();
  }
}

async function* textEntries(source: Source, options: TableOptions): AsyncGenerator<Entry[], void> {
  const { name } = source;
  const text = await peek(
    decode(source, options),
    (seen) => totalLength(seen) >= HEAD_LENGTH && /\S/.test(seen.at(-1)!),
  );
  const start = text.head.join('').trimStart();
  if (start === '') return;
  // JSON is often published as .txt, and JSON Lines as .json, so the content decides between them.
  const namedJson = /\.(jsonl?|ndjson)$/i.test(name);
  const mayBeJson = !/\.[ct]sv$/i.test(name);
  if (mayBeJson && (namedJson ? /^\[/ : /^\[\s*([{"\]]|$)/).test(start))
    return yield* jsonListEntries(name, text.all);
  if (mayBeJson && /^\{[ \t]*[\r\n]\s*"/.test(start))
    return yield* jsonObjectEntries(name, text.all, options);
  const lines = splitLines(name, text.all);
  if (namedJson || (mayBeJson && /^\{\s*["'}]/.test(start))) return yield* jsonLinesEntries(lines, options);

  const { head, all } = await peek(lines, (seen) => totalLength(seen) >= HEADER_SEARCH_ROWS);
  const first = head.flat();
  yield* options.lineReader?.(first)?.(all) ?? delimitedEntries(name, first, all, options);
}
