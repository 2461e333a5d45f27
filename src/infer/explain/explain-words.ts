import type { Span } from '../../data/rows/example.js';
import { codePointLength } from '../../data/text/spans.js';
import { segmentsOf } from '../../data/text/words.js';

/** A word of the text, and the places of its pieces among the tokens. */
interface Word extends Span {
  tokens: number[];
}

/** Where words and marks start in a part of the text, in code points. */
function wordStarts(characters: string[], from: number, to: number): Set<number> {
  const starts = new Set<number>();
  let start = from;
  for (const { segment } of segmentsOf(characters.slice(from, to).join(''))) {
    starts.add(start);
    start += codePointLength(segment);
  }
  return starts;
}

/**
 * Merges tokens into the text's own words by their offsets alone, so any kind of tokenizer will do. Every token
 * joins exactly one word. A word is also cut where `roleOf` changes, so that "Acme" stands apart in "Acme's".
 */
export function tokensByWord(
  characters: string[],
  offsets: number[][],
  roleOf: (token: number) => unknown,
): Word[] {
  const isSpace = (place: number): boolean => /\s/.test(characters[place] ?? '');
  const starts = wordStarts(characters, offsets[0]?.[0] ?? 0, offsets.at(-1)?.[1] ?? 0);
  const words: Word[] = [];
  // Byte-level BPE and Unigram have tokens for spaces. Each goes with the word after it.
  const spaces: number[] = [];
  let role: unknown;
  offsets.forEach((offset, token) => {
    let [start, end] = offset as [number, number];
    while (start < end && isSpace(start)) start++;
    while (start < end && isSpace(end - 1)) end--;
    if (start === end) return void spaces.push(token);
    // An uncased tokenizer drops accents that are written as characters of their own.
    while (/\p{M}/u.test(characters[end] ?? '')) end++;
    const last = words.at(-1);
    // The bytes of one character can be several tokens with the same offsets.
    if (!last || (start >= last.end && (starts.has(start) || isSpace(start - 1) || roleOf(token) !== role))) {
      words.push({ start, end, tokens: [] });
    }
    const word = words.at(-1)!;
    word.end = Math.max(word.end, end);
    word.tokens.push(...spaces.splice(0), token);
    role = roleOf(token);
  });
  words.at(-1)?.tokens.push(...spaces);
  return words;
}
