import { isUtf8 } from 'node:buffer';
// Node 20's own decoder reads windows-1252 as Latin-1, which loses € and curly quotes.
import { normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { quoted } from '../../base/lists.js';
import { InputError } from '../../errors.js';

const WESTERN = 'windows-1252';
const CHINESE = 'gb18030';

/** The WHATWG name of an encoding that the user gave. */
export function namedEncoding(label: string): string {
  // Python's spellings are as common as the web's.
  const python = label
    .toLowerCase()
    .replace(/[-_]sig$/, '')
    .replace(/^cp936$/, 'gbk')
    .replace(/[-_]/g, '');
  const name = [label, python, python.replace(/^utf/, 'utf-')].map(normalizeEncoding).find(Boolean);
  if (name && name !== 'replacement') return name;
  throw new InputError(
    `${quoted(label)} is not an encoding. Give --encoding a name such as utf-8, gbk, big5, latin1 or utf-16le.`,
  );
}

function isMostlyUtf8(sample: Buffer): boolean {
  const decoded = sample.toString().replace(/[\0-\x7f]+/g, '');
  return 2 * decoded.replaceAll('\ufffd', '').length >= decoded.length;
}

/** The encoding of bytes that are not all ASCII. Where chardet has too little to go on, the user is asked. */
export async function guessEncoding(file: string, sample: Buffer): Promise<string> {
  if (isUtf8(sample) && !sample.includes(0)) return 'utf-8';
  const { analyse } = await import('chardet');
  const matches = analyse(sample).map(({ name, confidence }) => ({
    name: normalizeEncoding(name),
    confidence,
  }));
  const confidenceOf = (name: string): number =>
    matches.find((match) => match.name === name)?.confidence ?? 0;
  const best = matches[0]?.name;
  // A UTF-8 file with a damaged byte is still one: any other reading would garble the rest of it.
  if (!best || confidenceOf('utf-8') > 10) return 'utf-8';

  const isUnsure = confidenceOf(best) < 75;
  const reading = (name: string): string => new TextDecoder(name).decode(sample);
  // Ten Chinese characters or fewer get chardet's lowest score. Western text seldom has two such bytes in a row.
  const hasPairs = /[\x80-\xff]{2}/.test(sample.toString('latin1'));
  const isRival = (name: string): boolean =>
    confidenceOf(name) >= 0.8 * confidenceOf(best) ||
    (name !== WESTERN && hasPairs && confidenceOf(name) > 0 && isUnsure);
  const rival = [WESTERN, CHINESE].find((name) => isRival(name) && reading(name) !== reading(best));
  if (rival === undefined && isUnsure && isMostlyUtf8(sample)) return 'utf-8';
  if (rival === undefined)
    return confidenceOf(WESTERN) > 0 && reading(WESTERN) === reading(best) ? WESTERN : best;
  const [first, second] = [best, rival].map(
    (name) => `${name} (${quoted(/[ -~]{0,8}[^\0-~].{0,12}/.exec(reading(name))?.[0])})`,
  );
  throw new InputError(
    `${file}: not UTF-8, and it could be ${first} or ${second}. Name its encoding with --encoding, or save it as UTF-8.`,
  );
}
