import { CsvError, type Options, parse } from 'csv-parse/sync';
import type { GridRow } from './grid.js';
import { areSwallowedRows, type ValueTest } from './swallowed-rows.js';
import { UNREADABLE, UNREADABLE_FAULT } from './text.js';

export interface Dialect {
  delimiter: string;
  /** Whether the spaces after a delimiter are padding. */
  ltrim?: boolean;
  /** Helps to tell rows between two stray quotes from a cell of several lines. */
  isLabel?: ValueTest;
}

const LAYOUT: Options = { record_delimiter: ['\r\n', '\n', '\r'], relax_column_count: true };
const LINE_BREAK = /\r\n?|\n/g;
const QUOTE_FAULT =
  'a double quote is out of place. Put double quotes around the cell, and write each quote inside it twice.';
/** Lines given to the parser at once: many for speed, and few to parse again after a stray quote. */
const WINDOW_LINES = 256;
/** A quote that is still open after this many characters is a stray one. */
const MAX_QUOTED_LENGTH = 2 ** 24;

/** Parses CSV batch by batch. A line with a stray quote is a fault of its own, and cannot swallow those below it. */
export class CsvRows {
  /** Lines of a row that is not yet complete. */
  private waiting: string[] = [];
  private waitingLength = 0;
  /** An open quote is tried again only once the text has doubled, which keeps the time linear. */
  private retryLength = 0;

  constructor(
    private readonly dialect: Dialect,
    private lineNumber = 1,
  ) {}

  read(batch: string[], isLast = false): GridRow[] {
    for (const line of batch) {
      this.waiting.push(line);
      this.waitingLength += line.length;
    }
    if (!isLast && this.waitingLength < this.retryLength) return [];
    const lines = this.waiting;
    const rows: GridRow[] = [];
    let next = 0;
    const hasUnreadable = lines.some((line) => line.includes(UNREADABLE));
    const take = (cells: string[], lineCount: number, fault?: string): void => {
      if (hasUnreadable && cells.some((cell) => cell.includes(UNREADABLE))) fault = UNREADABLE_FAULT;
      rows.push({ place: `line ${this.lineNumber}`, cells, fault });
      this.lineNumber += lineCount;
      next += lineCount;
    };

    const { delimiter, isLabel } = this.dialect;
    let window = WINDOW_LINES;
    while (next < lines.length) {
      const start = next;
      const whole = lines[start]!.includes('"') ? this.splitQuoted(lines[start]!) : this.split(lines[start]!);
      if (whole) {
        take(whole, 1);
        continue;
      }
      const text = lines.slice(start, start + window).join('');
      const { records, error } = this.parse(text);
      const swallowing = records.find((cells) => {
        // csv-parse's own count gives a row's last line, and takes a quoted CRLF for two.
        const count = cells.reduce((sum, cell) => sum + lineBreaks(cell), 1);
        if (count > 1 && areSwallowedRows(lines.slice(next, next + count), cells.length, delimiter, isLabel))
          return true;
        take(cells, count);
        return false;
      });
      if (swallowing) {
        take(this.split(lines[next]!), 1, QUOTE_FAULT);
        window = WINDOW_LINES;
        continue;
      }
      const isOpen = error === 'CSV_QUOTE_NOT_CLOSED' && (next > start || text.length < MAX_QUOTED_LENGTH);
      if (isOpen && start + window < lines.length) {
        if (next === start) window *= 2;
        continue;
      }
      if (isOpen && !isLast) break;
      window = WINDOW_LINES;
      if (error !== undefined) {
        // Many files leave the quotes in their texts unescaped. That is safe to read within one line.
        const [cells] = this.parse(lines[next]!, true).records;
        take(cells ?? this.split(lines[next]!), 1, cells ? undefined : QUOTE_FAULT);
      }
    }
    this.waiting = lines.slice(next);
    this.waitingLength = this.waiting.reduce((sum, { length }) => sum + length, 0);
    this.retryLength = 2 * this.waitingLength;
    return rows;
  }

  /** For short cells, a loop is quicker than `String.split`. */
  private split(whole: string): string[] {
    const { delimiter } = this.dialect;
    const line = withoutBreak(whole);
    const cells: string[] = [];
    for (let start = 0, end; start <= line.length; start = end + delimiter.length) {
      end = line.indexOf(delimiter, start);
      if (end < 0) end = line.length;
      cells.push(line.slice(start, end));
    }
    return this.dialect.ltrim ? cells.map((cell) => cell.trimStart()) : cells;
  }

  /**
   * The cells of a line in which each quote that opens a cell also closes it, as is usual in files of news. The
   * parser would give the same, several times slower.
   */
  private splitQuoted(whole: string): string[] | undefined {
    const { delimiter, ltrim } = this.dialect;
    if (ltrim) return undefined;
    const line = withoutBreak(whole);
    const cells: string[] = [];
    for (let start = 0, end; start <= line.length; start = end + delimiter.length) {
      if (line[start] === '"') {
        end = line.indexOf('"', start + 1) + 1;
        while (end > 0 && line[end] === '"') end = line.indexOf('"', end + 1) + 1;
        if (end === 0 || (end < line.length && !line.startsWith(delimiter, end))) return undefined;
        cells.push(line.slice(start + 1, end - 1).replaceAll('""', '"'));
      } else {
        end = line.indexOf(delimiter, start);
        if (end < 0) end = line.length;
        cells.push(line.slice(start, end));
      }
    }
    return cells;
  }

  /** The records before the first error. */
  private parse(text: string, relaxed = false): { records: string[][]; error?: string } {
    const { delimiter, ltrim } = this.dialect;
    const options = { ...LAYOUT, delimiter, ltrim, relax_quotes: relaxed };
    try {
      return { records: parse(text, options) };
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
      // A second parse is cheaper than collecting every file's records one by one.
      const to = Number(error.records);
      return { records: to > 0 ? parse(text, { ...options, to }) : [], error: error.code };
    }
  }
}

function withoutBreak(line: string): string {
  return line.slice(
    0,
    line.endsWith('\r\n') ? -2 : line.endsWith('\n') || line.endsWith('\r') ? -1 : undefined,
  );
}

function lineBreaks(cell: string): number {
  return cell.match(LINE_BREAK)?.length ?? 0;
}
