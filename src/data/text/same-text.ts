import { hash } from 'node:crypto';
import { decodeHTMLStrict } from 'entities';

/** Control characters too. Most texts have none, and are spared the rules for other scripts. */
const BEYOND_ASCII = /[^ -~]/;

/** Equal for names or texts that differ only in case or spacing. */
export function spellingKey(text: string): string {
  if (!BEYOND_ASCII.test(text)) return text.replaceAll(' ', '').toLowerCase();
  // Through upper case, so that ß meets SS; spaces go first, as they decide the form of a Greek sigma.
  return text.normalize('NFKC').replace(/\s/g, '').toLowerCase().toUpperCase().toLowerCase();
}

/** It ends at a space, or at a script that goes on after a link without one. */
const LINK =
  /(?:https?:\/\/|\bwww\.|\bpic\.twitter\.com\/|\bt\.co\/)[^\s\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{sc=Thai}]*/giu;
const RETWEET = /^\s*RT\s+@\w+:?/i;
const DASH = /[\p{Pd}−]/gu;
/** BBB- is another rating than BBB. Its sign is kept as one that no later step drops. */
const RATING_MINUS = /\b(A{1,3}|B{1,3}|C{1,3})-(?![\p{L}\p{N}])/giu;
/** Marks that are part of a number: -5, .5, 1,500, 3/4, 5% and an accountant's (5). */
const NUMBER_MARK = String.raw`-(?=\p{Sc}?\.?\d)|\.(?=\d)|(?<=\d)[,:/](?=\d)|[%‰]|\((?=\p{Sc}?[\d.,]+%?\))`;
/** Punctuation, accents, what cannot be seen and a ticker's $. Arrows and emoji carry news, so they stay. */
const ORNAMENT = String.raw`[\p{P}\p{Cc}\p{DI}\u0300-\u036f|~^\x60®©\ufffd]|\$(?=[a-z])`;
const MARK = new RegExp(`(${NUMBER_MARK})|${ORNAMENT}`, 'gu');

/** With no link, entity, retweet, rating or mark of a number, which only the full rules can tell from an ornament. */
const PLAIN = /^(?!.*(?:www\.|\d *[,:] *\d|[-.] *\d|\b[a-c]{1,3}-))[a-z\d ,.:;'"!?-]*$/i;
const PLAIN_ORNAMENT = /[^a-z\d]+/gi;

/** Equal for copies of one text, which may differ in case, spacing, accents, punctuation and links. */
export function textKey(text: string): string {
  if (PLAIN.test(text)) return text.replace(PLAIN_ORNAMENT, '').toLowerCase() || spellingKey(text);
  const words = decodeHTMLStrict(text)
    .replace(RETWEET, '')
    .replace(LINK, '')
    .replaceAll('™', '')
    .replace(DASH, '-')
    .replace(RATING_MINUS, '$1−');
  // Bare links have nothing else to tell them apart.
  return spellingKey(words).normalize('NFD').replace(MARK, '$1').replaceAll('ς', 'σ') || spellingKey(text);
}

/** A way to tell which texts are one. */
export interface Sameness {
  key: (text: string) => string;
  hash: (text: string) => string;
}

/** A stored hash shows by its length which key it is of, so one list can hold both kinds. */
const [TEXT_DIGITS, SPELLING_DIGITS] = [20, 16];

export function textHash(text: string): string {
  return hash('sha256', textKey(text)).slice(0, TEXT_DIGITS);
}

export const BY_WORDS: Sameness = { key: textKey, hash: textHash };

/** Stricter. Only what was stored under it still goes by it. */
export const BY_SPELLING: Sameness = {
  key: spellingKey,
  hash: (text) => hash('sha256', spellingKey(text)).slice(0, SPELLING_DIGITS),
};

/** `BY_SPELLING` if any of the hashes is of that kind. */
export function samenessOf(hashes: readonly string[]): Sameness {
  return hashes.some(({ length }) => length === SPELLING_DIGITS) ? BY_SPELLING : BY_WORDS;
}

const ENDINGS = ['', '.', '!', '?', '...', '。'];

/** A hash of a spelling matches no other copy, so the likeliest are tried: without links, and with each ending. */
function likelySpellings(text: string): string[] {
  const stem = text
    .replace(RETWEET, '')
    .replace(LINK, '')
    .replace(/(?<![\s.!?…。！？])[\s.!?…。！？]+$/u, '');
  return [text, ...ENDINGS.map((ending) => stem + ending)];
}

/** Tells whether a text is a copy of one of those that the hashes stand for. */
export function knownBy(hashes: readonly string[]): (text: string) => boolean {
  const known = new Set(hashes);
  const hasSpellings = samenessOf(hashes) === BY_SPELLING;
  return (text) =>
    known.has(textHash(text)) ||
    (hasSpellings && likelySpellings(text).some((spelling) => known.has(BY_SPELLING.hash(spelling))));
}

/** A value for each row. A text's rows mostly follow each other, and then share the work. */
export function perText<Value>(rows: readonly { text: string }[], valueOf: (text: string) => Value): Value[] {
  let value: Value;
  return rows.map(({ text }, row) => (text === rows[row - 1]?.text ? value : (value = valueOf(text))));
}
