import { isUtf8 } from 'node:buffer';
// Node 20's own decoder reads windows-1252 as Latin-1, which loses € and curly quotes.
import { normalizeEncoding, TextDecoder } from '@exodus/bytes/encoding.js';
import { quoted } from '../../base/lists.js';
import { InputError } from '../../errors.js';

/** Python's names, which the detector uses too, where the web has others. */
const WEB_NAMES = new Map(Object.entries({ cp874: 'tis-620', cp932: 'sjis', cp936: 'gbk', cp949: 'euc-kr' }));
/** What spreadsheets and databases write. Each rarer candidate, such as EUC-JP, costs wrong guesses among these. */
const CANDIDATES = (
  'utf-8 utf-16le utf-16be gb18030 big5 cp932 cp949 cp874 koi8-r iso-8859-2 iso-8859-5 iso-8859-7 ' +
  'cp1250 cp1251 cp1252 cp1253 cp1254 cp1255 cp1256 cp1257 cp1258'
).split(' ');

/** The WHATWG name of an encoding. */
export function namedEncoding(label: string): string {
  const python = label.toLowerCase().replace(/[-_]sig$|[-_]/g, '');
  const spellings = [label, WEB_NAMES.get(python) ?? python, python.replace(/^utf/, 'utf-')];
  const name = spellings.map(normalizeEncoding).find(Boolean);
  if (name && name !== 'replacement') return name;
  throw new InputError(
    `${quoted(label)} is not an encoding. Give --encoding a name such as utf-8, gbk, big5, latin1 or utf-16le.`,
  );
}

/** The encoding of bytes that are not all ASCII. */
export async function guessEncoding(file: string, sample: Buffer): Promise<string> {
  if (isUtf8(sample) && !sample.includes(0)) return 'utf-8';
  const { detect } = await import('jschardet');
  // It weighs only the start of what it is given.
  const first = sample.findIndex((byte) => byte === 0 || byte > 0x7f);
  const telling = sample.subarray(Math.max(0, first - 100));
  const guess = namedEncoding(detect(telling, { detectEncodings: CANDIDATES }).encoding ?? 'utf-8');
  // Detectors rule out UTF-8 at one damaged byte, though any other reading garbles the rest of such a file.
  const asUtf8 = sample.toString().replace(/[\0-\x7f]+/g, '');
  if (guess.startsWith('utf') || 2 * asUtf8.replaceAll('\ufffd', '').length < asUtf8.length) return guess;
  if (guess !== 'gb18030') return 'utf-8';
  const start = /[ -~]{0,8}[^\0-~].{0,12}/.exec(new TextDecoder(guess).decode(sample))?.[0];
  throw new InputError(
    `${file}: it could be damaged UTF-8 or ${guess} (${quoted(start)}). Name its encoding with --encoding, or save it as UTF-8.`,
  );
}
