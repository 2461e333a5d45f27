import { isAscii } from 'node:buffer';
import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { InputError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import { guessEncoding, namedEncoding } from './encoding.js';
import { inputError } from './entry.js';
import { collect, peek, totalLength } from './peek.js';
import { MAX_FILE_BYTES, openSource, type Source, tooLarge } from './source.js';

export interface TextOptions extends Observed {
  /** Overrules the guess, though not a byte order mark. */
  encoding?: string;
}

/** Stands for bytes that could not be decoded. U+FFFD would not do, as real texts hold it. */
export const UNREADABLE = '\0';
export const UNREADABLE_FAULT =
  "holds NUL bytes, or bytes that are not in the file's encoding. Name the encoding with --encoding, or save the file as UTF-8.";

const SAMPLE_BYTES = 2 ** 16;
const LINE = /[^\r\n]*(?:\r\n?|\n)/gy;

/** The text in pieces. The encoding is settled at the first bytes that are not ASCII, however late they come. */
export async function* decode({ name, bytes }: Source, options: TextOptions): AsyncGenerator<string> {
  const named = options.encoding === undefined ? undefined : namedEncoding(options.encoding);
  let first = true;
  const iterator = bytes[Symbol.asyncIterator]();
  let next = await iterator.next();
  for (
    ;
    !next.done && !named && isAscii(next.value) && !next.value.includes(0);
    next = await iterator.next()
  ) {
    first = false;
    yield next.value.toString('latin1');
  }
  if (next.done) return;
  const start = next.value;
  async function* rest(): AsyncGenerator<Buffer> {
    yield start;
    yield* { [Symbol.asyncIterator]: () => iterator };
  }
  const { head, all } = await peek(rest(), (seen) => totalLength(seen) > SAMPLE_BYTES);
  const sample = Buffer.concat(head);
  const declared = (first ? getBOMEncoding(sample) : null) ?? named;
  const encoding = declared ?? (await guessEncoding(name, sample));
  if (!declared && encoding !== 'utf-8') {
    const message = `${name}: not UTF-8, so read as ${encoding}. If that is wrong, save it as UTF-8 or pass --encoding.`;
    notify(options.onEvent, message);
  }

  const lenient = new TextDecoder(encoding);
  let strict = new TextDecoder(encoding, { fatal: true });
  const decodePiece = (piece?: Buffer): string => {
    const stream = piece !== undefined;
    const text = lenient.decode(piece, { stream });
    try {
      strict.decode(piece, { stream });
      return text;
    } catch {
      strict = new TextDecoder(encoding, { fatal: true });
      return text.replaceAll('\ufffd', UNREADABLE);
    }
  };
  for await (const piece of all) yield decodePiece(piece);
  yield decodePiece();
}

/** Batches of whole lines, each with its line break. */
export async function* splitLines(name: string, pieces: AsyncIterable<string>): AsyncGenerator<string[]> {
  let unfinished = '';
  for await (const piece of pieces) {
    // A CR at the very end may be half of a CRLF.
    const end = Math.max(piece.lastIndexOf('\n'), piece.slice(0, -1).lastIndexOf('\r')) + 1;
    if (end > 0) yield (unfinished + piece.slice(0, end)).match(LINE)!;
    unfinished = end > 0 ? piece.slice(end) : unfinished + piece;
    if (unfinished.length > MAX_FILE_BYTES) throw tooLarge(`${name}, one line`, MAX_FILE_BYTES);
  }
  if (unfinished !== '') yield unfinished.split(/(?<=\r)/);
}

/** The whole text of a file, without a byte order mark. */
export async function readText(file: string, options: TextOptions = {}): Promise<string> {
  const source = await openSource(file, { maxBytes: MAX_FILE_BYTES });
  try {
    if (source.kind !== 'text') throw new InputError(`${source.name}: not plain text. Save it as text.`);
    const text = (await collect(decode(source, options))).join('');
    if (!text.includes(UNREADABLE)) return text;
    const line = text.slice(0, text.indexOf(UNREADABLE)).split(/\r\n?|\n/).length;
    throw inputError(source.name, `line ${line}`, UNREADABLE_FAULT);
  } finally {
    source.close();
  }
}
