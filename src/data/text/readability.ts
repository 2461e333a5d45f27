import type { Tokenizer, Tokens } from '../tokenizer/tokenizer.js';
import { isChinese } from './chinese.js';
import { bytesOf } from './word-edges.js';

const LETTER = /\p{L}/u;
const HANZI = /\p{sc=Han}/u;
/** English vocabularies have a few hundred such pieces, and Chinese or multilingual ones over ten thousand. */
const LEAST_CHINESE_PIECES = 2000;
/** The scripts that a vocabulary may have the letters of, and no words. Japanese mixes its two. */
const SCRIPTS = [
  ...'Cyrl Grek Arab Hebr Armn Geor Ethi Hang Thai Laoo Khmr Mymr Tibt'.split(' '),
  ...'Deva Beng Guru Gujr Orya Taml Telu Knda Mlym Sinh'.split(' '),
]
  .map((script) => String.raw`\p{sc=${script}}`)
  .concat(String.raw`\p{sc=Hira}\p{sc=Kana}ー`);
/** Their blocks. One quick test spares most texts a closer look. */
const BEYOND_LATIN = /[\u0370-\u1fff\u3040-\u31ff\uac00-\ud7ff\ufb1d-\uffdc]/;
/** Pieces of several letters of one script. English BERT has at most 8, and multilingual BERT at least 127. */
const LEAST_WORD_PIECES = 50;

interface Knowledge {
  knowsChinese: boolean;
  /** Matches the characters of the scripts that the vocabulary can at most spell out. */
  unlearned: RegExp;
}

const knowledge = new WeakMap<Tokenizer, Knowledge>();

function knowledgeOf(tokenizer: Tokenizer): Knowledge {
  if (!knowledge.has(tokenizer)) {
    const pieces = tokenizer.pieces
      .map((piece) => (tokenizer.family === 'byteLevel' ? bytesOf(piece).toString() : piece))
      .filter((piece) => /\P{ASCII}/u.test(piece));
    const count = (pattern: RegExp): number => pieces.filter((piece) => pattern.test(piece)).length;
    const unlearned = SCRIPTS.filter(
      (script) => count(new RegExp(`[${script}]{2}`, 'u')) < LEAST_WORD_PIECES,
    );
    knowledge.set(tokenizer, {
      knowsChinese: count(HANZI) >= LEAST_CHINESE_PIECES,
      unlearned: new RegExp(`[${unlearned.join('')}]`, 'u'),
    });
  }
  return knowledge.get(tokenizer)!;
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
 * Whether over half of a text's letters are lost: in a script that the encoder never learned, inside an unknown
 * token or, in a byte-level vocabulary, which has no use for that token, cut into bytes. Only letters count, so
 * emoji make no text unreadable.
 */
export function isUnreadable(text: string, tokens: Tokens, tokenizer: Tokenizer): boolean {
  const { family, unknownId } = tokenizer;
  const places = family === 'byteLevel' ? cutPlaces(text, tokens) : unknownPlaces(tokens, unknownId);
  if (places.length === 0 && !BEYOND_LATIN.test(text)) return false;
  const { knowsChinese, unlearned } = knowledgeOf(tokenizer);
  const characters = [...text];
  // The few common characters that an English vocabulary has do not make a Chinese text readable.
  const losesChinese = !knowsChinese && places.some((place) => HANZI.test(characters[place] ?? ''));
  if (!losesChinese && !unlearned.test(text) && 2 * places.length <= (text.match(/\p{L}/gu)?.length ?? 0))
    return false;
  const lost = new Set(places);
  let excess = 0;
  characters.forEach((character, place) => {
    if (!LETTER.test(character)) return;
    excess +=
      lost.has(place) || unlearned.test(character) || (losesChinese && HANZI.test(character)) ? 1 : -1;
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
