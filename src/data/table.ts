import { createHash } from 'node:crypto';
import { readFile, stat } from 'node:fs/promises';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { isInteger, parse as parseLossless } from 'lossless-json';
import { InputError, messageOf } from '../errors.js';
import { type HeaderScore, parseDelimited } from './delimited.js';
import { type Entry, inputError, isObject } from './entry.js';

/** A file is held whole in memory, and its rows take several times its size. */
export const MAX_FILE_BYTES = 256 * 2 ** 20;
const SAVE_AS_TEXT = 'Save it as UTF-8, in CSV, TSV, JSON or JSON Lines.';

export async function readTable(
  file: string,
  headerScore: HeaderScore,
): Promise<{ entries: Entry[]; sha256: string }> {
  const bytes = await readBytes(file);
  return {
    entries: parseTable(file, decode(file, bytes), headerScore),
    sha256: createHash('sha256').update(bytes).digest('hex'),
  };
}

async function readBytes(file: string): Promise<Buffer> {
  const refuse = (error: NodeJS.ErrnoException): never => {
    const cause = error.code === 'ENOENT' ? 'no such file' : `cannot be read (${error.message})`;
    throw new InputError(`${file}: ${cause}. Check the path.`);
  };
  const stats = await stat(file).catch(refuse);
  if (stats.isDirectory()) throw new InputError(`${file}: this is a folder. Name a data file in it.`);
  if (stats.size > MAX_FILE_BYTES) {
    throw new InputError(
      `${file}: larger than the limit of ${MAX_FILE_BYTES / 2 ** 20} MiB. Cut it into parts.`,
    );
  }
  return readFile(file).catch(refuse);
}

function decode(file: string, bytes: Buffer): string {
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw new InputError(`${file}: not UTF-8 text. ${SAVE_AS_TEXT}`);
  }
}

function parseTable(file: string, text: string, headerScore: HeaderScore): Entry[] {
  if (text.includes('\0'))
    throw new InputError(`${file}: holds NUL bytes, so is not plain text. ${SAVE_AS_TEXT}`);
  const first = text.trimStart().charAt(0);
  if (first === '') return [];
  // JSON is often published as .txt, and JSON Lines as .json, so the content decides between them.
  if (/\.[ct]sv$/i.test(file)) return parseDelimited(file, text, headerScore);
  if (first === '[') return parseJsonList(file, text);
  if (first === '{' || /\.(jsonl?|ndjson)$/i.test(file)) return parseJsonLines(file, text);
  return parseDelimited(file, text, headerScore);
}

/** A whole number too long for a double, such as a tweet's id, is kept as its digits and not rounded. */
function parseJson(text: string): unknown {
  if (!/[:[,]\s*-?\d{16}/.test(text)) return JSON.parse(text);
  return parseLossless(text, null, (digits) =>
    isInteger(digits) && !Number.isSafeInteger(Number(digits)) ? digits : Number(digits),
  );
}

function parseJsonList(file: string, text: string): Entry[] {
  let items: unknown[];
  try {
    items = parseJson(text) as unknown[];
  } catch (error) {
    // The engine's message quotes the text at fault, line breaks and all.
    const cause = messageOf(error).replace(/\s+/g, ' ');
    throw new InputError(`${file}: not valid JSON (${cause}). Correct it to one list of objects.`);
  }
  return items.map((item, position) => jsonEntry(file, `item ${position + 1}`, item));
}

function parseJsonLines(file: string, text: string): Entry[] {
  return text.split(/\r\n|\n|\r/).flatMap((line, position) => {
    const place = `line ${position + 1}`;
    if (line.trim() === '') return [];
    let item: unknown;
    try {
      item = parseJson(line.trim());
    } catch (error) {
      const fix = 'Write one object on each line, or one list of objects.';
      throw inputError(file, place, `not valid JSON (${messageOf(error)}). ${fix}`);
    }
    return [jsonEntry(file, place, item)];
  });
}

function jsonEntry(file: string, place: string, item: unknown): Entry {
  if (isObject(item)) return { place, fields: item };
  throw inputError(
    file,
    place,
    'not an object. Write each row as {"text": ..., "entity": ..., "label": ...}.',
  );
}
