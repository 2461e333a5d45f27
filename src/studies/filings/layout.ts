import { endsSentence, isFormTitle, itemHeading } from './headings.js';

/** Counts of a table's rows: all of them, and those with figures. */
interface Tally {
  rows: number;
  figures: number;
}

interface Row {
  cells: string[];
  table?: Tally;
}

const FIGURE = /^[$€£¥(+−–—\s-]*(?:[A-Z]{1,2}-)?\.?\d[\d\s.,/()%$*x−–—-]*(?:[mb]illion\)?)?$/;
/** A table is numeric from this share of rows with figures. Headings and wrapped labels have none. */
const NUMERIC_SHARE = 0.25;
/** A sentence of this many words is prose even in a numeric table, where footnotes often stand. */
const PROSE_WORDS = 12;

/** The first cell does not count: it may be a bullet's number or a footnote's mark. */
export function hasFigures(cells: string[]): boolean {
  return cells.some((cell, column) => column > 0 && FIGURE.test(cell));
}

/** On one line, and without the invisible characters that would split a word. */
export function tidy(text: string): string {
  return text
    .replace(/[\u00ad\u200b\u2060\ufeff]/g, '')
    .replace(/\s{2,}|[^\S ]/g, ' ')
    .trim();
}

/** A page may cut its last sentence short. */
function isProse(cell: string): boolean {
  const hasSentence = endsSentence(cell) || /[a-z\d]\. [A-Z]/.test(cell);
  return hasSentence && /(?: [a-z,]+){2}/.test(cell) && cell.split(' ', PROSE_WORDS).length === PROSE_WORDS;
}

function proseOf({ cells, table }: Row): string {
  const text = cells.join(' ');
  if (!table || table.figures < NUMERIC_SHARE * table.rows) return text;
  if (isFormTitle(itemHeading(text)?.title ?? '') && !FIGURE.test(cells.at(-1)!)) return text;
  return cells.filter(isProse).join(' ');
}

/** Gathers a filing's paragraphs and table rows. Whether a table is numeric is known only at its end. */
export class Layout {
  private readonly rows: Row[][] = [[]];
  private readonly tables: Tally[] = [];

  get inTable(): boolean {
    return this.tables.length > 0;
  }

  openTable(): void {
    this.tables.push({ rows: 0, figures: 0 });
  }

  closeTable(): void {
    this.tables.pop();
  }

  breakPage(): void {
    if (this.rows.at(-1)!.length > 0) this.rows.push([]);
  }

  /** A paragraph is a row of one cell. `isRest` marks what follows a line break in a cell. */
  add(written: string[], isRest = false): void {
    const cells = written.map(tidy).filter(Boolean);
    if (cells.length === 0) return;
    const table = this.tables.at(-1);
    if (table) {
      const isNumeric = hasFigures(cells);
      // A column's heading of several lines is one row, but a table that frames a page has a row for each paragraph.
      if (!isRest || isNumeric || endsSentence(cells.at(-1)!)) table.rows++;
      if (isNumeric) table.figures++;
    }
    this.rows.at(-1)!.push({ cells, table });
  }

  /** Each page's paragraphs, without numeric tables and what has no letter. */
  pages(): string[][] {
    return this.rows.map((rows) => rows.map(proseOf).filter((text) => /\p{L}/u.test(text)));
  }
}
