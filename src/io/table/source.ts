import type { Hash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { InputError } from '../../errors.js';
import { collect, peek, totalLength } from './peek.js';

/** For a file that is held whole in memory, where its rows take several times its size. */
export const MAX_FILE_BYTES = 256 * 2 ** 20;

export const STANDARD_INPUT = '-';

/** A file, a pipe or standard input, to be read once from its start. */
export interface Source {
  /** For messages. */
  name: string;
  /** Only of a plain file, which can also be read out of order. */
  path?: string;
  kind: 'text' | 'xlsx' | 'parquet';
  bytes: AsyncIterable<Buffer>;
  close(): void;
}

export interface SourceOptions {
  maxBytes?: number;
  /** Is fed every byte that is read. */
  hash?: Hash;
  /** Hears how far a plain text file has been read, from 0 to 1. Other kinds are not read in step with their rows. */
  onRead?: (share: number) => void;
}

export function sourceName(file: string): string {
  return file === STANDARD_INPUT ? 'standard input' : file;
}

export function tooLarge(name: string, maxBytes: number): InputError {
  return new InputError(`${name}: larger than the limit of ${maxBytes / 2 ** 20} MiB. Cut it into parts.`);
}

function unreadable(name: string, error: unknown): InputError {
  const { code, message } = error as NodeJS.ErrnoException;
  return new InputError(
    `${name}: ${code === 'ENOENT' ? 'no such file' : `cannot be read (${message})`}. Check the path.`,
  );
}

export async function openSource(file: string, options: SourceOptions = {}): Promise<Source> {
  const { maxBytes = Infinity, hash, onRead } = options;
  const name = sourceName(file);
  const stats =
    file === STANDARD_INPUT
      ? undefined
      : await stat(file).catch((error) => Promise.reject(unreadable(name, error)));
  if (stats?.isDirectory()) throw new InputError(`${name}: this is a folder. Name a data file in it.`);
  if (stats && stats.size > maxBytes) throw tooLarge(name, maxBytes);
  const stream: Readable = stats ? createReadStream(file) : process.stdin;
  let kind: Source['kind'] | undefined;

  async function* pieces(): AsyncGenerator<Buffer> {
    let size = 0;
    try {
      for await (const piece of stream as AsyncIterable<Buffer>) {
        size += piece.length;
        if (size > maxBytes) break;
        hash?.update(piece);
        if (kind === 'text' && stats?.isFile()) onRead?.(Math.min(1, size / stats.size));
        yield piece;
      }
    } catch (error) {
      throw unreadable(name, error);
    }
    if (size > maxBytes) throw tooLarge(name, maxBytes);
  }

  try {
    const { head, all } = await peek(pieces(), (seen) => totalLength(seen) >= 8);
    kind = kindOf(name, Buffer.concat(head).toString('latin1', 0, 8));
    return {
      name,
      path: stats?.isFile() ? file : undefined,
      kind,
      bytes: all,
      close: () => stream.destroy(),
    };
  } catch (error) {
    stream.destroy();
    throw error;
  }
}

function kindOf(name: string, start: string): Source['kind'] {
  if (start.startsWith('PK\x03\x04')) return 'xlsx';
  if (start.startsWith('PAR1\x15')) return 'parquet';
  if (start.startsWith('\x1f\x8b')) throw new InputError(`${name}: compressed with gzip. Unpack it first.`);
  if (start.startsWith('\xd0\xcf\x11\xe0')) {
    throw new InputError(`${name}: an old .xls workbook, or one with a password. Save it as .xlsx or CSV.`);
  }
  return 'text';
}

/** For formats whose index is at their end. */
export async function allBytes({ name, bytes }: Source): Promise<Buffer> {
  async function* limited(): AsyncGenerator<Buffer> {
    let size = 0;
    for await (const piece of bytes) {
      if ((size += piece.length) > MAX_FILE_BYTES) throw tooLarge(name, MAX_FILE_BYTES);
      yield piece;
    }
  }
  return Buffer.concat(await collect(limited()));
}
