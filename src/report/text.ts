import { eastAsianWidth } from 'get-east-asian-width';

const LINE_BREAKS = /[\t\n\v\f\r\u0085\u2028\u2029]/g;
/** What a terminal would obey, what would reorder a line, and what XML forbids. */
const UNPRINTABLE = /[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069\ufffe\uffff]/gu;
const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/u;

/** A user's text as one harmless line. Each code point stays one, so offsets still hold. */
export function printable(text: string): string {
  return text.replace(LINE_BREAKS, ' ').replace(UNPRINTABLE, '\ufffd');
}

function columnsOf(character: string): number {
  return ZERO_WIDTH.test(character) ? 0 : eastAsianWidth(character.codePointAt(0)!);
}

/** Its width in a terminal, where a Chinese character takes two columns. */
export function terminalWidth(text: string): number {
  return [...text].reduce((width, character) => width + columnsOf(character), 0);
}

/** Pads each column to its widest cell, for a terminal. */
export function padColumns(rows: string[][], alignsRight: (column: number) => boolean): string[][] {
  const widths = rows[0]!.map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, terminalWidth(row[column]!)), 0),
  );
  return rows.map((row) =>
    row.map((text, column) => {
      const padding = ' '.repeat(widths[column]! - terminalWidth(text));
      return alignsRight(column) ? padding + text : text + padding;
    }),
  );
}

/** Of the characters from space to `~`, in thousandths of the font's size. Arimo, Arial and Helvetica agree. */
const ASCII_WIDTHS = [
  278, 278, 355, 556, 556, 889, 667, 191, 333, 333, 389, 584, 278, 333, 278, 278, 556, 556, 556, 556, 556,
  556, 556, 556, 556, 556, 278, 278, 584, 584, 584, 556, 1015, 667, 667, 722, 722, 667, 611, 778, 722, 278,
  500, 667, 556, 833, 722, 778, 667, 778, 722, 667, 611, 722, 667, 944, 667, 667, 611, 278, 278, 278, 469,
  556, 333, 556, 556, 500, 556, 556, 278, 556, 556, 222, 222, 500, 222, 833, 556, 556, 556, 556, 333, 500,
  278, 556, 500, 722, 500, 500, 500, 334, 260, 334, 584,
];
/** Of any other character, by its columns in a terminal. */
const OTHER_WIDTHS = [0, 640, 1000];
const BOLD_FACTOR = 1.08;

/** Its width in pixels in the figures' font. Node has no canvas to ask. */
export function drawnWidth(text: string, fontSize: number, bold = false): number {
  let width = 0;
  // Decomposed, an accented letter is as wide as its base.
  for (const character of text.normalize('NFD'))
    width += ASCII_WIDTHS[character.codePointAt(0)! - 32] ?? OTHER_WIDTHS[columnsOf(character)]!;
  return (width / 1000) * fontSize * (bold ? BOLD_FACTOR : 1);
}

/** Fills lines of `room` with items in order. One that is wider than a line has a line to itself. */
export function wrap<Item>(items: Item[], room: number, widthOf: (item: Item) => number): Item[][] {
  const lines: Item[][] = [];
  let used = Infinity;
  for (const item of items) {
    const width = widthOf(item);
    if (used + width > room) {
      lines.push([]);
      used = 0;
    }
    lines.at(-1)!.push(item);
    used += width;
  }
  return lines;
}
