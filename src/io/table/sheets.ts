import { basename, extname } from 'node:path';
import { delimitedRows, guessDelimiter } from './delimited.js';
import { inputError } from './entry.js';
import { cellText, type GridRow, type HeaderOptions, isFilled, type Sheet } from './grid.js';
import { collect, peek, totalLength } from './peek.js';
import { MAX_FILE_BYTES, openSource, type Source } from './source.js';
import { decode, splitLines, type TextOptions } from './text.js';

export type { GridRow };

type SheetOptions = TextOptions & Pick<HeaderOptions, 'isLabel'>;

const SAMPLE_LINES = 200;

/**
 * The cells of a small file, untrimmed and with no header assumed: every sheet of a workbook, or one sheet, named
 * after the file, for CSV, TSV, plain text and Parquet. Empty rows are left out.
 */
export async function readSheets(file: string, options: SheetOptions = {}): Promise<Sheet[]> {
  const source = await openSource(file, { maxBytes: MAX_FILE_BYTES });
  try {
    const sheets =
      source.kind === 'xlsx'
        ? await (await import('./xlsx.js')).readWorkbook(source)
        : [
            {
              name: basename(file, extname(file)),
              rows: await (source.kind === 'text' ? textRows(source, options) : parquetRows(source)),
            },
          ];
    return sheets.map(({ name, rows }) => ({
      name,
      rows: rows.flatMap(({ place, cells, fault }) => {
        if (fault !== undefined) throw inputError(source.name, place, fault);
        return cells.some(isFilled) ? [{ place, cells }] : [];
      }),
    }));
  } finally {
    source.close();
  }
}

async function textRows(source: Source, options: SheetOptions): Promise<GridRow[]> {
  const lines = splitLines(source.name, decode(source, options));
  const { head, all } = await peek(lines, (seen) => totalLength(seen) >= SAMPLE_LINES);
  const first = head.flat().slice(0, SAMPLE_LINES);
  // Excel's way to name the delimiter.
  const named = /^"?sep=(.)"?\s*$/i.exec(first[0] ?? '')?.[1];
  const dialect = { delimiter: named ?? guessDelimiter(source.name, first), skip: named ? 1 : 0 };
  return (await collect(delimitedRows(all, { ...dialect, isLabel: options.isLabel }))).flat();
}

/** The columns' names are the first row, as in the same table saved as CSV. */
async function parquetRows(source: Source): Promise<GridRow[]> {
  const entries = (await collect((await import('./parquet.js')).parquetEntries(source, true))).flat();
  return [
    { place: 'the header', cells: Object.keys(entries[0]?.fields ?? {}) },
    ...entries.map(({ place, fields }) => ({ place, cells: Object.values(fields).map(cellText) })),
  ];
}
