import {
  type AsyncBuffer,
  asyncBufferFromFile,
  parquetMetadataAsync,
  parquetScan,
  parquetSchema,
  type SchemaElement,
} from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { mapValues } from '../../base/map-values.js';
import { InputError, messageOf } from '../../errors.js';
import { type ClassReader, featuresIn, withClasses } from './class-labels.js';
import { type Entry, isObject } from './entry.js';
import { cellText } from './grid.js';
import { exactNumber } from './json.js';
import { allBytes, type Source } from './source.js';

const BATCH_ROWS = 512;

/** As JSON would hold it. */
function plain(value: unknown): unknown {
  if (typeof value === 'bigint') return exactNumber(String(value));
  if (Number.isNaN(value)) return null;
  if (typeof value !== 'object' || value === null) return value ?? null;
  if (value instanceof Date) return cellText(value);
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return Array.from(value as unknown[], plain);
  return isObject(value) && mapValues(value, plain);
}

/** A 32-bit 0.1 widens to 0.10000000149, which is past a threshold of 0.1. This gives the number that was written. */
function plainFloat(value: unknown): unknown {
  if (typeof value !== 'number' || !Number.isFinite(value)) return plain(value);
  for (let digits = 6; ; digits++) {
    const short = Number(value.toPrecision(digits));
    if (digits === 9 || Math.fround(short) === value) return short;
  }
}

function readerOf({ type, logical_type: logical, converted_type: converted }: SchemaElement): typeof plain {
  if (type === 'FLOAT') return plainFloat;
  // Only a column that says so holds instants, in UTC. The older annotation always means that.
  const isUtc = logical?.type === 'TIMESTAMP' ? logical.isAdjustedToUTC : converted?.startsWith('TIMESTAMP');
  return isUtc ? (value) => (value instanceof Date ? value.toJSON() : plain(value)) : plain;
}

async function inMemory(source: Source): Promise<AsyncBuffer> {
  return new Uint8Array(await allBytes(source)).buffer;
}

/** Holds one row group at a time. `inPlace` reads a plain file where it lies, and not through `source.bytes`. */
export async function* parquetEntries(
  source: Source,
  inPlace: boolean,
  readClass?: ClassReader,
): AsyncGenerator<Entry[]> {
  const file = inPlace && source.path ? await asyncBufferFromFile(source.path) : await inMemory(source);
  try {
    const metadata = await parquetMetadataAsync(file);
    const elements = parquetSchema(metadata).children.map(({ element }) => element);
    const names = elements.map(({ name }) => name);
    const features = readClass && featuresIn(metadata.key_value_metadata);
    const readers = elements.map((element): typeof plain => {
      const read = readerOf(element);
      if (!readClass || !isObject(features)) return read;
      return (value) => withClasses(read(value), features[element.name], readClass);
    });
    const scan = await parquetScan({ file, metadata, compressors });
    for (const { rowStart, rowEnd } of scan.ranges) {
      const columns = await Promise.all(names.map((column) => scan.readColumn({ column, rowStart, rowEnd })));
      for (let first = rowStart; first < rowEnd; first += BATCH_ROWS) {
        yield Array.from({ length: Math.min(BATCH_ROWS, rowEnd - first) }, (_, offset) => ({
          place: `row ${first + offset + 1}`,
          fields: Object.fromEntries(
            names.map((name, column) => [
              name,
              readers[column]!(columns[column]![first - rowStart + offset]),
            ]),
          ),
        }));
      }
    }
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(
      `${source.name}: not a readable Parquet file (${messageOf(error)}). Write it again, or save it as CSV.`,
    );
  }
}
