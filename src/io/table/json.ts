import { Tokenizer, TokenParser } from '@streamparser/json';
import { isInteger, parse as parseLossless } from 'lossless-json';
import { InputError, messageOf } from '../../errors.js';
import { type Entry, inputError, isObject } from './entry.js';
import type { HeaderOptions } from './grid.js';
import { isKeyed, type Keyed, keyedEntries } from './keyed.js';
import { MAX_FILE_BYTES, tooLarge } from './source.js';
import { UNREADABLE, UNREADABLE_FAULT } from './text.js';

const JSON_FIX = 'Write one object on each line, or one list of objects.';

/** A whole number too long for a double, such as a tweet's id, is kept as its digits and not rounded. */
export function exactNumber(digits: string): number | string {
  return isInteger(digits) && !Number.isSafeInteger(Number(digits)) ? digits : Number(digits);
}

export function parseJson(text: string): unknown {
  return /[:[,]\s*-?\d{16}/.test(text) ? parseLossless(text, null, exactNumber) : JSON.parse(text);
}

export function entryOf(place: string, item: unknown): Entry {
  if (isObject(item)) return { place, fields: item };
  return { place, fields: {}, fault: 'not an object. Write each row as {"name": value, ...}.' };
}

export async function* jsonLinesEntries(
  lines: AsyncIterable<string[]>,
  options: HeaderOptions,
): AsyncGenerator<Entry[], void> {
  let number = 0;
  for await (const batch of lines) {
    const entries: Entry[] = [];
    for (const line of batch) {
      const place = `line ${++number}`;
      const written = line.trim();
      if (written === '') continue;
      try {
        const item = parseJson(written);
        // Parsed again, as only the slower parser objects to a key that comes twice.
        const keyed =
          isKeyed(item) && keyedEntries(parseLossless(written, null, exactNumber) as Keyed, options);
        for (const entry of keyed || [entryOf(place, item)]) entries.push(entry);
      } catch (error) {
        const fault = written.includes(UNREADABLE)
          ? UNREADABLE_FAULT
          : `not valid JSON (${messageOf(error)}). ${JSON_FIX}`;
        entries.push({ place, fields: {}, fault });
      }
    }
    yield entries;
  }
}

/** One object over many lines: rows under their keys, or a single row. It is held whole. */
export async function* jsonObjectEntries(
  file: string,
  text: AsyncIterable<string>,
  options: HeaderOptions,
): AsyncGenerator<Entry[], void> {
  let written = '';
  for await (const piece of text)
    if ((written += piece).length > MAX_FILE_BYTES) throw tooLarge(file, MAX_FILE_BYTES);
  if (written.includes(UNREADABLE)) throw new InputError(`${file}: ${UNREADABLE_FAULT}`);
  let item: unknown;
  try {
    item = parseLossless(written, null, exactNumber);
  } catch (error) {
    throw new InputError(`${file}: not valid JSON (${messageOf(error)}). ${JSON_FIX}`);
  }
  yield (isKeyed(item) && keyedEntries(item, options)) || [entryOf('line 1', item)];
}

class ExactTokenizer extends Tokenizer {
  constructor() {
    super();
    // Its own decoder drops a U+FEFF inside a string, which would shift the offsets after it. No option
    // prevents that, so this reaches into a private field, and a test fails if an upgrade moves it.
    const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
    Object.assign(this['bufferedString'] as object, { decoder });
  }

  protected override parseNumber(digits: string): number {
    return exactNumber(digits) as number;
  }
}

/** A list has no line breaks to recover at, so broken JSON ends the reading. */
export async function* jsonListEntries(
  file: string,
  text: AsyncIterable<string>,
): AsyncGenerator<Entry[], void> {
  const entries: Entry[] = [];
  let count = 0;
  const tokenizer = new ExactTokenizer();
  const parser = new TokenParser({ paths: ['$.*'], keepStack: false });
  tokenizer.onToken = (token) => parser.write(token);
  parser.onValue = ({ value }) => entries.push(entryOf(`item ${++count}`, value));
  const invalid = (cause: string): InputError =>
    new InputError(
      `${file}: not valid JSON at item ${count + 1} (${cause}). Correct it to one list of objects.`,
    );

  for await (const piece of text) {
    const [readable = '', ...unreadable] = piece.split(UNREADABLE, 2);
    try {
      tokenizer.write(readable);
    } catch (error) {
      yield entries.splice(0);
      throw invalid(
        parser.isEnded
          ? 'more follows the list'
          : messageOf(error).replace(/ (at (chunk )?position|in state) .*/s, ''),
      );
    }
    yield entries.splice(0);
    if (unreadable.length > 0) throw inputError(file, `item ${count + 1}`, UNREADABLE_FAULT);
  }
  if (!parser.isEnded) throw invalid('the file ends too soon');
}
