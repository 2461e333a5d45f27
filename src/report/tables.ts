import type { Span } from '../data/rows/example.js';
import { printable } from './text.js';

export interface NumberFormat {
  /** After the point. By default none if the column has only whole numbers, and otherwise 3. */
  digits?: number;
  /** Shows 0.125 as 12.5%, with 1 digit by default. */
  percent?: boolean;
  /** Shows + too, as for a difference. */
  signed?: boolean;
}

export interface Column extends NumberFormat {
  header: string;
  /** Running text, which wraps in HTML and LaTeX. */
  prose?: boolean;
  /** For what has no place in a paper, such as the speed of one machine. */
  notInLatex?: boolean;
}

export interface StyledCell extends NumberFormat {
  /** What CSV holds, unrounded. */
  value: string | number;
  /** Shown in its place in the other formats, as in `0.031**`, `(0.012)` or `0.89 ± 0.01`. */
  text?: string;
  strong?: boolean;
  /** Parts of the text to highlight, in order. */
  marks?: Span[];
}

/** Null, and a number that is not finite, show as a dash. */
export type TableCell = string | number | null | StyledCell;

export interface Table {
  /** Its files' name, without a suffix. */
  name: string;
  caption: string;
  columns: Column[];
  rows: TableCell[][];
  /** The rows that begin a group, under a thin rule. */
  groupStarts?: number[];
  notes?: string[];
}

/** A column, or just its header, and how an item gives its cell there. */
export type Field<Item> = [column: Column | string, cellOf: (item: Item) => TableCell | undefined];

/** A row for each item. A field that is `false` is left out. */
export function tabulate<Item>(
  items: Item[],
  fields: (Field<Item> | false)[],
): Pick<Table, 'columns' | 'rows'> {
  const shown = fields.filter((field) => field !== false);
  return {
    columns: shown.map(([column]) => (typeof column === 'string' ? { header: column } : column)),
    rows: items.map((item) => shown.map(([, cellOf]) => cellOf(item) ?? null)),
  };
}

/** Making one takes far longer than using it. */
const formatters = new Map<string, Intl.NumberFormat>();

export function formatNumber(
  value: number | null,
  { percent, signed, digits = percent ? 1 : 3 }: NumberFormat = {},
): string {
  if (value === null || !Number.isFinite(value)) return '–';
  const key = `${percent} ${signed} ${digits}`;
  let formatter = formatters.get(key);
  if (!formatter) {
    formatter = new Intl.NumberFormat('en-US', {
      style: percent ? 'percent' : 'decimal',
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
      signDisplay: signed ? 'exceptZero' : 'negative',
      useGrouping: 'min2',
    });
    formatters.set(key, formatter);
  }
  return formatter.format(value);
}

export function cellValue(cell: TableCell): string | number | null {
  return typeof cell === 'object' && cell !== null ? cell.value : cell;
}

/** A cell as people see it. */
export interface ShownCell {
  /** Its text, cut so that the pieces at odd places are the highlighted ones. */
  pieces: string[];
  strong: boolean;
  /** Whether its column holds numbers, which align right. */
  numeric: boolean;
  prose: boolean;
}

function cutAt(text: string, marks: Span[] = []): string[] {
  const characters = [...printable(text)];
  const cuts = [0, ...marks.flatMap(({ start, end }) => [start, end])];
  return cuts.map((cut, index) => characters.slice(cut, cuts[index + 1]).join(''));
}

/** What every format but CSV starts from. */
export function shownCells({ columns, rows }: Table): { header: ShownCell[]; body: ShownCell[][] } {
  const kinds = columns.map((column, index) => {
    const numbers = rows
      .map((row) => cellValue(row[index] ?? null))
      .filter((value) => typeof value === 'number');
    const whole = !column.percent && numbers.filter(Number.isFinite).every(Number.isInteger);
    const format = { ...column, digits: column.digits ?? (whole ? 0 : undefined) };
    return { format, numeric: numbers.length > 0, prose: column.prose ?? false };
  });
  const show = (cells: TableCell[]): ShownCell[] =>
    kinds.map(({ format, numeric, prose }, index) => {
      const cell = cells[index] ?? null;
      const {
        value,
        text,
        marks,
        strong = false,
        ...own
      } = typeof cell === 'object' && cell ? cell : ({ value: cell ?? NaN } as StyledCell);
      const shown = text ?? (typeof value === 'string' ? value : formatNumber(value, { ...format, ...own }));
      return { pieces: cutAt(shown, marks), strong, numeric, prose };
    });
  return { header: show(columns.map(({ header }) => header)), body: rows.map(show) };
}

/** A cell's text in a format, given how that format escapes and highlights. */
export function joinPieces(
  { pieces }: ShownCell,
  escape: (text: string) => string,
  highlight: (escaped: string) => string,
): string {
  return pieces.map((piece, index) => (index % 2 === 1 ? highlight(escape(piece)) : escape(piece))).join('');
}
