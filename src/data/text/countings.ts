import type { Span } from '../rows/example.js';
import { codePointLength } from './spans.js';

/** A way in which tools count the characters of a text. */
export interface Counting {
  /** Completes "the offsets count …". */
  name: string;
  /** Cuts a text into the pieces that are counted. */
  pieces: (text: string) => string[];
  /** How many units a piece counts for. */
  size: (piece: string) => number;
}

const one = (): number => 1;
const inUnits = (piece: string): number => (piece === '\r\n' ? 1 : piece.length);
const codePoints = (text: string): string[] => [...text];
const joiningCrlf = (text: string): string[] => text.match(/\r\n|./gsu) ?? [];

/** Unicode's rules for accents, emoji and flags. `Intl.Segmenter` takes time in the square of a text's length. */
const GRAPHEME = /\r\n|\p{RI}{2}|.(?:\p{M}|\p{Emoji_Modifier}|\u200d\p{Extended_Pictographic}?)*/gsu;
const graphemes = (text: string): string[] => text.match(GRAPHEME) ?? [];

const COUNTED_DIFFERENTLY = /\r\n|[\p{M}\u200d\u{10000}-\u{10ffff}]/u;

export const CODE_POINTS: Counting = { name: 'code points', pieces: codePoints, size: one };

/** A tool that runs in a browser may or may not see a CRLF as one character. */
export const UTF16_COUNTINGS: Counting[] = [
  { name: 'UTF-16 units', pieces: codePoints, size: inUnits },
  { name: 'UTF-16 units, and a CRLF as one', pieces: joiningCrlf, size: inUnits },
];

export const COUNTINGS: Counting[] = [
  CODE_POINTS,
  { name: 'a CRLF as one character', pieces: joiningCrlf, size: one },
  ...UTF16_COUNTINGS,
  { name: 'grapheme clusters', pieces: graphemes, size: one },
];

/** Whether any two countings could disagree on an offset up to `end`. */
export function dependsOnCounting(text: string, end: number): boolean {
  return COUNTED_DIFFERENTLY.test(text.slice(0, end + 2));
}

/** The spans in code points. One that ends past the text, or has an end inside a character, is undefined. */
export function inCodePoints(text: string, spans: Span[], { pieces, size }: Counting): (Span | undefined)[] {
  const places: (number | undefined)[] = [0];
  let [units, points] = [0, 0];
  const last = spans.reduce((most, { end }) => Math.max(most, end), 0);
  for (const piece of pieces(text)) {
    if (units >= last) break;
    points += piece.length === 1 ? 1 : codePointLength(piece);
    places[(units += size(piece))] = points;
  }
  return spans.map((span) => {
    const [start, end] = [places[span.start], places[span.end]];
    return start === undefined || end === undefined ? undefined : { start, end };
  });
}
