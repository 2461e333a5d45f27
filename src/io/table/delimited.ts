import { groupBy } from '../../base/group-by.js';
import { quoted } from '../../base/lists.js';
import { CsvRows, type Dialect } from './csv-rows.js';
import { type Entry } from './entry.js';
import { unescapeFormula } from './formulas.js';
import {
  type GridRow,
  HEADER_SEARCH_ROWS,
  headerlessNames,
  type HeaderOptions,
  isFilled,
  rowNamer,
} from './grid.js';

const DELIMITERS = ['\t', ';', ','];

const usualDelimiter = (file: string): string => (/\.csv$/i.test(file) ? ',' : '\t');

/** For a file with no header: the delimiter that cuts most lines, and over half, into one number of cells. */
export function guessDelimiter(file: string, head: string[]): string {
  const lines = head
    .join('')
    .replace(/"[^"]*"/g, '""')
    .split(/[\r\n]/)
    .filter(isFilled);
  const votes = DELIMITERS.map((delimiter) => {
    const widths = lines.map((line) => line.split(delimiter).length).filter((width) => width > 1);
    const alike = [...groupBy(widths, (width) => width).values()].map(({ length }) => length);
    // Prose is full of commas, but tabs are there for a reason.
    const count = delimiter === '\t' ? widths.length : Math.max(0, ...alike);
    return widths.length > lines.length / 2 ? count : 0;
  });
  const most = Math.max(...votes);
  return most > 0 ? DELIMITERS[votes.indexOf(most)]! : usualDelimiter(file);
}

/** The header settles the delimiter too: counting delimiters would be misled by the commas in prose. */
function findHeader(
  file: string,
  head: string[],
  { headerScore }: HeaderOptions,
): Dialect & { skip: number } {
  // A header of one column shows no delimiter, and then the first is taken.
  const delimiters = [...new Set([usualDelimiter(file), ...DELIMITERS, '|'])];
  const candidates = head.slice(0, HEADER_SEARCH_ROWS).flatMap((line, skip) =>
    delimiters.map((delimiter) => {
      const cells = line.split(delimiter).map((cell) => cell.trim().replace(/^"(.*)"$/, '$1'));
      return { skip, delimiter, score: headerScore(cells), width: cells.length };
    }),
  );
  // With no header in sight the first line stands in, so that the message can list the columns.
  const { skip, delimiter } = candidates.reduce((best, next) =>
    next.score > best.score || (best.score === 0 && next.skip === 0 && next.width > best.width) ? next : best,
  );
  // Leading spaces count towards offsets, so they go only where the header shows them to be padding.
  return { skip, delimiter, ltrim: head[skip]!.includes(`${delimiter} `) };
}

/** Batches of rows, from the line after the first `skip`. */
export async function* delimitedRows(
  lines: AsyncIterable<string[]>,
  { skip = 0, ...dialect }: Dialect & { skip?: number },
): AsyncGenerator<GridRow[]> {
  const parser = new CsvRows(dialect, skip + 1);
  for await (const batch of lines) {
    yield parser.read(skip > 0 ? batch.slice(skip) : batch);
    skip -= batch.length;
  }
  yield parser.read([], true);
}

/** Reads CSV and TSV. `head` is the first of the `lines`. */
export async function* delimitedEntries(
  file: string,
  head: string[],
  lines: AsyncIterable<string[]>,
  options: HeaderOptions,
): AsyncGenerator<Entry[]> {
  const top = head.slice(0, HEADER_SEARCH_ROWS);
  const guess = { delimiter: guessDelimiter(file, top) };
  const first = new CsvRows(guess).read(top);
  const names = headerlessNames(first, options);
  const isPadded = first.every(({ cells }) => cells.length < 2 || cells[1]!.startsWith(' '));
  const dialect = names ? { ...guess, ltrim: isPadded } : findHeader(file, top, options);
  options.onDelimiter?.(dialect.delimiter);
  const toEntries = rowNamer(
    file,
    `Put double quotes around each cell that holds ${quoted(dialect.delimiter)}.`,
    names,
  );
  for await (const rows of delimitedRows(lines, { ...dialect, isLabel: options.isLabel })) {
    for (const { cells } of rows)
      for (let at = 0; at < cells.length; at++) cells[at] = unescapeFormula(cells[at]!);
    yield toEntries(rows);
  }
}
