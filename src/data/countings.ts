import type { Span } from './example.js';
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

let segmenter: Intl.Segmenter | undefined;

function graphemes(text: string): string[] {
  const cutter = (segmenter ??= new Intl.Segmenter('en', { granularity: 'grapheme' }));
  // The segmenter is slow, and its time grows with the square of a text's length.
  return text
    .split(/(?<=[ \n，。])(?![\p{M}\u200d])/u)
    .flatMap((part) =>
      JOINS.test(part) ? Array.from(cutter.segment(part), ({ segment }) => segment) : joiningCrlf(part),
    );
}

/** What can make one grapheme of several code points, besides a CRLF. */
const JOINS = /[\p{M}\u200d\p{Emoji_Modifier}\p{Regional_Indicator}]/u;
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

/** Whether any two countings could disagree on this text. */
export function dependsOnCounting(text: string): boolean {
  return COUNTED_DIFFERENTLY.test(text);
}

/** The spans in code points. One that ends past the text, or has an end inside a character, is undefined. */
export function inCodePoints(text: string, spans: Span[], { pieces, size }: Counting): (Span | undefined)[] {
  const places: (number | undefined)[] = [0];
  let [units, points] = [0, 0];
  for (const piece of pieces(text)) {
    points += piece.length === 1 ? 1 : codePointLength(piece);
    places[(units += size(piece))] = points;
  }
  return spans.map((span) => {
    const [start, end] = [places[span.start], places[span.end]];
    return start === undefined || end === undefined ? undefined : { start, end };
  });
}
