import { unzipSync, zipSync } from 'fflate';
import readXlsxFile from 'read-excel-file/node';
import { cut, quoted } from '../../base/lists.js';
import { InputError, messageOf } from '../../errors.js';
import { type Entry } from './entry.js';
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
import { fillMerged, mergedRanges, type Parts } from './merged-cells.js';
import { allBytes, MAX_FILE_BYTES, type Source, tooLarge } from './source.js';

const BATCH_ROWS = 512;

/** `&#128640;`, as openpyxl writes an emoji or a rare Chinese character. Shorter ones fit in 16 bits. */
const LONG_REFERENCE = /&#(?:x([\da-f]{5,6})|(\d{5,7}));/gi;

/** read-excel-file cuts a character reference to 16 bits, so one beyond them is written as two. */
function withSurrogates(xml: Uint8Array<ArrayBuffer>): Uint8Array<ArrayBuffer> {
  const written = Buffer.from(xml.buffer, xml.byteOffset, xml.length);
  if (!written.includes('&#')) return xml;
  const mended = written
    .toString('latin1')
    .replace(LONG_REFERENCE, (whole, hex?: string, decimal?: string) => {
      const code = hex ? parseInt(hex, 16) : Number(decimal);
      if (code <= 0xffff) return whole;
      const pair = String.fromCodePoint(code);
      return `&#${pair.charCodeAt(0)};&#${pair.charCodeAt(1)};`;
    });
  return Buffer.from(mended, 'latin1');
}

/** The workbook's XML files. Their size is checked before any is unpacked. */
function unpacked(name: string, bytes: Buffer): Parts {
  let size = 0;
  unzipSync(bytes, {
    filter({ originalSize }) {
      size += originalSize;
      return false;
    },
  });
  if (size > MAX_FILE_BYTES) throw tooLarge(`${name}, unpacked`, MAX_FILE_BYTES);
  const parts = unzipSync(bytes, { filter: (part) => /\.(xml|rels)$/i.test(part.name) });
  for (const path in parts) parts[path] = withSurrogates(parts[path]!);
  return parts;
}

/** A time is stored as a fraction of a day and then rounded down, so 16:00 can come as 15:59:59.999. */
const asTyped = (time: Date): Date => (time.getUTCMilliseconds() === 999 ? new Date(+time + 1) : time);

export async function readWorkbook(source: Source): Promise<Sheet[]> {
  const bytes = await allBytes(source);
  try {
    const parts = unpacked(source.name, bytes);
    const merged = mergedRanges(parts);
    const sheets = await readXlsxFile(Buffer.from(zipSync(parts, { level: 0 }).buffer), {
      trim: false,
      parseNumber: exactNumber,
    });
    // A sheet that is a chart has no data.
    return sheets.map(({ sheet, data = [] }, index) => ({
      name: sheet,
      rows: fillMerged(
        data.map((cells, position) => ({
          place: `${sheets.length > 1 ? `sheet ${quoted(sheet)}, ` : ''}row ${position + 1}`,
          cells: cells.map((cell) => cellText(cell instanceof Date ? asTyped(cell) : cell)),
        })),
        merged[index] ?? [],
      ),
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
  for (const batch of cut(rows, BATCH_ROWS)) yield toEntries(batch);
}
