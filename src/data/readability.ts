import { isChinese } from './chinese.js';
import type { Tokenizer, Tokens } from './tokenizer.js';

const LETTER = /\p{L}/u;
const HANZI = /\p{sc=Han}/u;
/** English vocabularies have a few hundred such pieces, and Chinese or multilingual ones over ten thousand. */
const LEAST_CHINESE_PIECES = 2000;

const knowingChinese = new WeakMap<Tokenizer, boolean>();

function knowsChinese(tokenizer: Tokenizer): boolean {
  if (!knowingChinese.has(tokenizer)) {
    const { length } = tokenizer.pieces.filter((piece) => HANZI.test(piece));
    knowingChinese.set(tokenizer, length >= LEAST_CHINESE_PIECES);
  }
  return knowingChinese.get(tokenizer)!;
}

/** The places of the characters inside unknown tokens. */
function unknownPlaces(tokens: Tokens, unknownId: number): number[] {
  const { ids } = tokens;
  const places: number[] = [];
  for (let token = ids.indexOf(unknownId); token >= 0; token = ids.indexOf(unknownId, token + 1)) {
    const { start, end } = tokens.spanOf(token);
    for (let place = start; place < end; place++) places.push(place);
  }
  return places;
}

/** The places of the characters that are cut into bytes, whose tokens all have the character's offsets. */
function cutPlaces(text: string, tokens: Tokens): number[] {
  // Offsets are costly. Only letters beyond ASCII can be cut, and few texts have enough of them to matter.
  const foreign = text.match(/(?!\p{ASCII})\p{L}/gu)?.length ?? 0;
  if (foreign === 0 || foreign <= (text.match(/[a-z]/gi)?.length ?? 0)) return [];
  const inner = tokens.offsets.slice(1, -1) as [number, number][];
  return inner.flatMap(([start], token) => (start < (inner[token - 1]?.[1] ?? 0) ? start : []));
}

/**
 * Whether over half of a text's letters are lost: inside an unknown token or, in a byte-level vocabulary, which
 * has no use for that token, cut into bytes. Only letters count, so emoji make no text unreadable.
 */
export function isUnreadable(text: string, tokens: Tokens, tokenizer: Tokenizer): boolean {
  const { family, unknownId } = tokenizer;
  const places = family === 'byteLevel' ? cutPlaces(text, tokens) : unknownPlaces(tokens, unknownId);
  if (places.length === 0) return false;
  const characters = [...text];
  // The few common characters that an English vocabulary has do not make a Chinese text readable.
  const losesChinese =
    places.some((place) => HANZI.test(characters[place] ?? '')) && !knowsChinese(tokenizer);
  if (!losesChinese && 2 * places.length <= (text.match(/\p{L}/gu)?.length ?? 0)) return false;
  const lost = new Set(places);
  let excess = 0;
  characters.forEach((character, place) => {
    if (LETTER.test(character)) excess += lost.has(place) || (losesChinese && HANZI.test(character)) ? 1 : -1;
  });
  return excess > 0;
}

export const UNREADABLE = 'the encoder cannot read most of the text';

/** The option that would make most of these texts readable. */
export function encoderAdvice(texts: string[]): string {
  return texts.filter(isChinese).length > texts.length / 2
    ? '--encoder google-bert/bert-base-chinese, or google-bert/bert-base-multilingual-cased for Chinese and English together'
    : 'an encoder for that language, such as --encoder google-bert/bert-base-multilingual-cased';
}
