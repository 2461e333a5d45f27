import readXlsxFile from 'read-excel-file/node';
import { fromBufferPromise } from 'yauzl';
import { type Entry, quoted } from '../data/entry.js';
import { InputError, messageOf } from '../errors.js';
import {
  cellText,
  HEADER_SEARCH_ROWS,
  headerlessNames,
  type HeaderOptions,
  isFilled,
  rowNamer,
  type Sheet,
} from './grid.js';
import { exactNumber } from './json.js';
import { allBytes, MAX_FILE_BYTES, type Source, tooLarge } from './source.js';

const BATCH_ROWS = 512;

/** The workbook format writes a control character, such as CR, as _x000D_. */
const unescapeControls = (cell: string): string =>
  cell.replace(/_x(00[01][\dA-F]|005F)_/gi, (_, code: string) => String.fromCharCode(parseInt(code, 16)));

async function requireSmallWorkbook(name: string, bytes: Buffer): Promise<void> {
  let size = 0;
  for await (const part of (await fromBufferPromise(bytes)).eachEntry()) size += part.uncompressedSize;
  if (size > MAX_FILE_BYTES) throw tooLarge(`${name}, unpacked`, MAX_FILE_BYTES);
}

export async function readWorkbook(source: Source): Promise<Sheet[]> {
  const bytes = await allBytes(source);
  try {
    await requireSmallWorkbook(source.name, bytes);
    const sheets = await readXlsxFile(bytes, { trim: false, parseNumber: exactNumber });
    return sheets.map(({ sheet, data }) => ({
      name: sheet,
      rows: data.map((cells, position) => ({
        place: `${sheets.length > 1 ? `sheet ${quoted(sheet)}, ` : ''}row ${position + 1}`,
        cells: cells.map((cell) => unescapeControls(cellText(cell))),
      })),
    }));
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw new InputError(
      `${source.name}: not a readable xlsx workbook (${messageOf(error)}). Save it again as .xlsx or CSV; if it is a zip archive, unpack it.`,
    );
  }
}

interface Layout extends Sheet {
  /** Given if the sheet has no header. */
  names?: string[];
  score: number;
}

function layoutOf({ name, rows }: Sheet, options: HeaderOptions): Layout {
  const names = headerlessNames(rows, options);
  if (names) return { name, rows, names, score: 1 };
  const scores = rows
    .slice(0, HEADER_SEARCH_ROWS)
    .map(({ cells }) => options.headerScore(cells.map((cell) => cell.trim())));
  const score = Math.max(0, ...scores);
  return { name, rows: rows.slice(Math.max(0, scores.indexOf(score))), score };
}

function chooseSheet(file: string, sheets: Layout[], wanted?: string | number): Layout {
  const list = (some: Sheet[]): string => some.map(({ name }) => quoted(name)).join(', ');
  if (wanted !== undefined) {
    const key = String(wanted).trim().toLowerCase();
    const sheet = sheets.find(({ name }) => name.trim().toLowerCase() === key) ?? sheets[Number(wanted) - 1];
    if (sheet) return sheet;
    throw new InputError(
      `${file}: no sheet ${quoted(wanted)} among ${list(sheets)}. Choose one with --sheet.`,
    );
  }
  const filled = sheets.filter(({ rows }) => rows.some(({ cells }) => cells.some(isFilled)));
  const likely = filled.some(({ score }) => score > 0) ? filled.filter(({ score }) => score > 0) : filled;
  if (likely.length > 1) {
    throw new InputError(`${file}: the rows could be on sheet ${list(likely)}. Choose one with --sheet.`);
  }
  return likely[0] ?? { name: '', rows: [], score: 0 };
}

export async function* workbookEntries(
  source: Source,
  options: HeaderOptions & { sheet?: string | number },
): AsyncGenerator<Entry[]> {
  const layouts = (await readWorkbook(source)).map((sheet) => layoutOf(sheet, options));
  const { rows, names } = chooseSheet(source.name, layouts, options.sheet);
  const toEntries = rowNamer(source.name, 'Give every column a name.', names);
  for (let first = 0; first < rows.length; first += BATCH_ROWS) {
    yield toEntries(rows.slice(first, first + BATCH_ROWS));
  }
}
