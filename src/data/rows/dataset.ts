import { createHash, type Hash } from 'node:crypto';
import { InputError } from '../../errors.js';
import type { Entry } from '../../io/table/entry.js';
import { entryOf } from '../../io/table/json.js';
import { MAX_FILE_BYTES, sourceName } from '../../io/table/source.js';
import { readTable } from '../../io/table/table.js';
import { finderFor } from '../entities/aliases.js';
import type { NameFinder } from '../entities/name-finder.js';
import { headerlessColumns, isLabel, lineForm } from '../formats/line-forms.js';
import { continues } from '../formats/shapes.js';
import { DatasetBuilder, ROWS_NAME } from './builder.js';
import { headerScore } from './columns.js';
import type { Dataset, Row } from './example.js';
import { classReader } from './labels.js';
import { fetchIfPublic, hasGarbledNames, requireMapping, termsOf } from './public-sets.js';
import type { ReadOptions } from './rows.js';

export type { ReadOptions };

export type Rows = Iterable<Row> | AsyncIterable<Row>;

/** Short rows can fit the file size limit and still exhaust Node's default heap. */
const MAX_ROWS = 2_000_000;
const CHUNK_ENTRIES = 2048;
/** Bounds a chunk of long texts. A chunk's end depends on the rows alone, as resuming a job requires. */
const CHUNK_CHARACTERS = 2 ** 22;

function fileEntries(
  file: string,
  options: ReadOptions,
  whole?: { hash: Hash; maxBytes: number },
): AsyncIterable<Entry[]> {
  const { columns = {}, trainedColumns, header, encoding, sheet, onEvent, onRead } = options;
  const score = (cells: string[]): number =>
    Math.max(headerScore(cells, columns), headerScore(cells, { ...trainedColumns, ...columns }));
  return readTable(file, {
    ...whole,
    encoding,
    sheet,
    onEvent,
    onRead,
    headerScore: score,
    isLabel: (cell) => isLabel(cell, options),
    readClass: options.labelled ? classReader(sourceName(file), options) : undefined,
    // Among several files, one may have a header of its own.
    headerless: (rows) => (header && score(rows[0]!) < 2 ? header : headerlessColumns(rows, options)),
    lineReader: (head) => (header ? undefined : lineForm(sourceName(file), head, score, options)),
  });
}

function rowEntry(row: Row, position: number): Entry {
  const entry = entryOf(`row ${position + 1}`, row);
  return { ...entry, fields: { ...entry.fields } };
}

async function* rowEntries(rows: Rows): AsyncGenerator<Entry[]> {
  let [batch, position]: [Entry[], number] = [[], 0];
  for await (const row of rows) {
    if (batch.push(rowEntry(row, position++)) < CHUNK_ENTRIES) continue;
    yield batch;
    batch = [];
  }
  yield batch;
}

function buildWhole(
  file: string,
  sha256: string,
  entries: Entry[],
  options: ReadOptions,
  finder?: NameFinder,
): Dataset {
  const builder = new DatasetBuilder(file, options, finder);
  const dataset = builder.add(entries);
  builder.finish();
  return { ...dataset, sha256 };
}

/** A whole file, standard input for `-`, or a public set by its name. */
export async function readDataset(name: string, options: ReadOptions): Promise<Dataset> {
  const path = await fetchIfPublic(name, options);
  const file = sourceName(path);
  const finder = await finderFor(options);
  const hash = createHash('sha256');
  const entries: Entry[] = [];
  for await (const batch of fileEntries(path, options, { hash, maxBytes: MAX_FILE_BYTES })) {
    for (const entry of batch) entries.push(entry);
    if (entries.length > MAX_ROWS) {
      throw new InputError(`${file}: more than the limit of ${MAX_ROWS} rows. Cut it into parts.`);
    }
  }
  const sha256 = hash.digest('hex');
  if (options.labelled) requireMapping(file, sha256, options);
  const terms = termsOf(path, sha256);
  const exactNames = options.exactNames || hasGarbledNames(sha256);
  return {
    ...buildWhole(file, sha256, entries, { ...options, exactNames }, finder),
    ...(terms && { terms }),
  };
}

export function datasetFromRows(rows: readonly Row[], options: ReadOptions, finder?: NameFinder): Dataset {
  const hash = createHash('sha256');
  for (const row of rows) hash.update(`${JSON.stringify(row)}\n`);
  return buildWhole(ROWS_NAME, hash.digest('hex'), rows.map(rowEntry), options, finder);
}

function charactersIn(value: unknown): number {
  if (typeof value === 'string') return value.length;
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return 0;
  return Object.values(value).reduce((sum: number, inner) => sum + charactersIn(inner), 0);
}

/** Consecutive chunks of any amount of data. They have no `sha256` or `terms`, which only the end could give. */
export async function* streamDataset(data: string | Rows, options: ReadOptions): AsyncGenerator<Dataset> {
  const path = typeof data === 'string' ? await fetchIfPublic(data, options) : undefined;
  const file = path === undefined ? ROWS_NAME : sourceName(path);
  const builder = new DatasetBuilder(file, options, await finderFor(options));
  let [chunk, characters]: [Entry[], number] = [[], 0];
  for await (const batch of path === undefined ? rowEntries(data as Rows) : fileEntries(path, options)) {
    for (const entry of batch) {
      const isFull = chunk.length >= CHUNK_ENTRIES || characters > CHUNK_CHARACTERS;
      if (isFull && !continues(chunk.at(-1)!, entry)) {
        yield builder.add(chunk);
        [chunk, characters] = [[], 0];
      }
      chunk.push(entry);
      characters += charactersIn(entry.fields);
    }
  }
  const last = builder.add(chunk);
  builder.finish();
  yield last;
}
