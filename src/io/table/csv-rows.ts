import { CsvError, parse } from 'csv-parse/sync';
import Papa from 'papaparse';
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

const LINE_BREAK = /\r\n?|\n/;
const QUOTE_FAULT =
  'a double quote is out of place. Put double quotes around the cell, and write each quote inside it twice.';
/** A quote that is still open after this many characters is a stray one. */
const MAX_QUOTED_LENGTH = 2 ** 24;

/**
 * Parses CSV batch by batch. A line with a stray quote is a fault of its own, and cannot swallow those below it.
 * Papa Parse reads the rows. The slower csv-parse gets those with odd quotes, which Papa Parse would drop or run past.
 *
 * Neither will do alone. With `relax_quotes`, csv-parse reads `"Buy" says Acme`, where Papa Parse runs on into the next
 * rows, but it takes three times as long. And no option of either goes back to the line after a quote that never
 * closes, or that closes in a later row: both lose the rows in between, in the second case without an error.
 */
export class CsvRows {
  /** Lines of a row that is not yet complete. */
  private waiting: string[] = [];
  /** An open quote is tried again only once its lines have doubled, which keeps the time linear. */
  private retryLines = 0;
  /** `Papa.parse` makes one for each call, which doubles the time through garbage collection. */
  private readonly parser: Papa.Parser;
  private readonly padding: RegExp;
  private readonly spaceAfterQuote: RegExp;

  constructor(
    private readonly dialect: Dialect,
    private lineNumber = 1,
  ) {
    this.parser = new Papa.Parser({ delimiter: dialect.delimiter, newline: '\n', fastMode: false });
    const ends = `\r\n${dialect.delimiter.replace(/\W/, '\\$&')}`;
    this.padding = new RegExp(`([${ends}]|^)[^\\S${ends}]*((?:"[^"]*")*)`, 'g');
    this.spaceAfterQuote = new RegExp(`"[^\\S${ends}]+([${ends}]|$)`);
  }

  read(batch: string[], isLast = false): GridRow[] {
    const lines = this.waiting;
    for (const line of batch) lines.push(line);
    if (!isLast && lines.length < this.retryLines) return [];
    const { delimiter, ltrim, isLabel } = this.dialect;
    const rows: GridRow[] = [];
    let [next, hasUnreadable] = [0, false];
    const take = (cells: string[], lineCount: number, fault?: string): void => {
      if (hasUnreadable && cells.some((cell) => cell.includes(UNREADABLE))) fault = UNREADABLE_FAULT;
      rows.push({ place: `line ${this.lineNumber}`, cells, fault });
      this.lineNumber += lineCount;
      next += lineCount;
    };
    const takeIfSound = (cells: string[]): boolean => {
      let [end, source] = [next + 1, lines[next]!];
      const last = cells[cells.length - 1]!;
      if (last[last.length - 1] === '\r') cells[cells.length - 1] = last.slice(0, -1);
      const hasQuote = source.includes('"');
      if (hasQuote && cells.some((cell) => cell.includes('\n'))) {
        // A cell gets back the line breaks that the file had.
        cells = cells.map((cell) => cell.replace(/\r?\n/g, () => LINE_BREAK.exec(lines[end++ - 1]!)![0]));
        if (areSwallowedRows(lines.slice(next, end), cells.length, delimiter, isLabel)) return false;
        source = lines.slice(next, end).join('');
      }
      const isOdd = hasQuote && this.spaceAfterQuote.test(source);
      if (isOdd && (end === next + 1 || !this.oddRow(source, false))) return false;
      take(cells, end - next);
      return true;
    };

    // Few lines are parsed at once after a stray quote, as the next may have one too.
    for (let window = 64; next < lines.length; window *= 2) {
      const [start, end] = [next, next + window];
      let text = lines.slice(start, end).join('');
      hasUnreadable = text.includes(UNREADABLE);
      // Papa Parse ends rows at LF alone, and leaves the CR of a CRLF in the last cell.
      if (text.includes('\r')) text = text.replace(/\r(?!\n)/g, '\n');
      if (!text.endsWith('\n')) text += '\n';
      if (ltrim) text = text.replace(this.padding, '$1$2');
      const { data, errors } = this.parser.parse(text, 0, false) as Papa.ParseResult<string[]>;
      const [error] = errors;
      if (data.slice(0, error?.row ?? -1).every(takeIfSound)) {
        const isOpen = error?.code === 'MissingQuotes' && (next > start || text.length < MAX_QUOTED_LENGTH);
        if (!error || (isOpen && end < lines.length)) continue;
        if (isOpen && !isLast) break;
      }
      // Many files leave the quotes in their texts unescaped. That is safe to read within one line.
      const line = lines[next]!.replace(LINE_BREAK, '');
      const cells = this.oddRow(line, true);
      take(cells ?? line.split(delimiter), 1, cells ? undefined : QUOTE_FAULT);
      window = 1;
    }
    this.waiting = lines.slice(next);
    this.retryLines = 2 * this.waiting.length;
    return rows;
  }

  private oddRow(text: string, relaxed: boolean): string[] | undefined {
    const { delimiter, ltrim } = this.dialect;
    try {
      return parse(text, { delimiter, ltrim, relax_quotes: relaxed })[0];
    } catch (error) {
      if (!(error instanceof CsvError)) throw error;
    }
  }
}
