import { CsvError, type Options, parse } from 'csv-parse/sync';
import { type Entry, inputError, quoted } from './entry.js';

/** How much a row looks like the header; 0 if it cannot be. */
export type HeaderScore = (cells: string[]) => number;

interface Line {
  number: number;
  cells: string[];
}

const HEADER_SEARCH_LINES = 20;
const LINE_BREAK = /\r\n|\n|\r/g;
const LAYOUT: Options = { record_delimiter: ['\r\n', '\n', '\r'], relax_column_count: true };

const isFilled = (cell: string): boolean => cell.trim() !== '';

/** Reads CSV and TSV. */
export function parseDelimited(file: string, text: string, headerScore: HeaderScore): Entry[] {
  const { headerLine, options } = findHeader(file, text, headerScore);
  const [header, ...lines] = parseLines(file, text, options).filter(
    ({ number, cells }) => number >= headerLine && cells.some(isFilled),
  );
  if (header === undefined) return [];
  const names = header.cells.slice(0, header.cells.findLastIndex(isFilled) + 1).map((name) => name.trim());
  const seen = new Set<string>();
  for (const name of names.filter(isFilled)) {
    if (seen.has(name)) {
      throw inputError(file, `line ${header.number}`, `two columns are named ${quoted(name)}. Rename one.`);
    }
    seen.add(name);
  }
  // Files that were joined end to end repeat their header.
  const rows = lines.filter(
    ({ cells }) => names.length === 1 || names.some((name, column) => cells[column]?.trim() !== name),
  );
  return rows.map(({ number, cells }) => {
    const place = `line ${number}`;
    if (cells.slice(names.length).some(isFilled)) {
      const fix = `Put double quotes around each cell that holds ${quoted(options.delimiter)}.`;
      throw inputError(file, place, `${cells.length} cells, but the header has ${names.length}. ${fix}`);
    }
    const pairs = names.flatMap((name, column): [string, string][] => {
      const cell = cells[column] ?? '';
      return name || isFilled(cell) ? [[name || `column ${column + 1}`, cell]] : [];
    });
    return { place, fields: Object.fromEntries(pairs) };
  });
}

/** The header settles the delimiter too: counting delimiters would be misled by the commas in prose. */
function findHeader(
  file: string,
  text: string,
  headerScore: HeaderScore,
): { headerLine: number; options: Options } {
  // A header of one column shows no delimiter, and then the first is taken.
  const delimiters = /\.csv$/i.test(file) ? [',', '\t', ';'] : ['\t', ',', ';'];
  const lines = text.split(LINE_BREAK, HEADER_SEARCH_LINES);
  const candidates = lines.flatMap((line, position) =>
    delimiters.map((delimiter) => {
      const cells = line.split(delimiter).map((cell) => cell.trim().replace(/^"(.*)"$/, '$1'));
      return { headerLine: position + 1, delimiter, score: headerScore(cells), width: cells.length };
    }),
  );
  // With no header in sight the first line stands in, so that the message can list the columns.
  const best = candidates.reduce((best, next) =>
    next.score > best.score || (best.score === 0 && next.headerLine === 1 && next.width > best.width)
      ? next
      : best,
  );
  // Leading spaces count towards offsets, so they go only where the header shows them to be padding.
  const ltrim = lines[best.headerLine - 1]?.includes(`${best.delimiter} `) ?? false;
  return { headerLine: best.headerLine, options: { ...LAYOUT, delimiter: best.delimiter, ltrim } };
}

function parseLines(file: string, text: string, options: Options): Line[] {
  const strict = tryParse(text, options);
  if (strict.complete) return strict.lines;
  // Many files leave the quotes in their texts unescaped. That is safe to read only while no cell runs
  // over a line break: a stray quote would otherwise swallow the rows below it.
  const relaxed = tryParse(text, { ...options, relax_quotes: true });
  if (relaxed.complete && relaxed.nextLine === relaxed.lines.length + 1) return relaxed.lines;
  const fix = 'Put double quotes around the cell, and write each quote inside it twice.';
  throw inputError(file, `line ${strict.nextLine}`, `a double quote is out of place. ${fix}`);
}

function tryParse(text: string, options: Options): { lines: Line[]; nextLine: number; complete: boolean } {
  const lines: Line[] = [];
  let nextLine = 1;
  // csv-parse's own count gives a row's last line, and takes a quoted CRLF for two.
  const collect = (cells: string[]): null => {
    lines.push({ number: nextLine, cells });
    nextLine += 1 + (cells.join(' ').match(LINE_BREAK)?.length ?? 0);
    return null;
  };
  try {
    parse(text, { ...options, on_record: collect });
    return { lines, nextLine, complete: true };
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    return { lines, nextLine, complete: false };
  }
}
