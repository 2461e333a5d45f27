import { quoted } from '../../base/lists.js';
import { inputError } from '../../io/table/entry.js';
import type { GridRow } from '../../io/table/grid.js';
import { hashesInLine } from './built-from.js';
import { readColumn } from './column.js';
import {
  categoryKey,
  type Contents,
  isPolarity,
  namesCategory,
  notEntries,
  numberIn,
  WORD_HEADING,
} from './listing.js';
import { allIn, readPairs } from './values.js';
import { isInquirerHeader, readInquirer, readMarks } from './wide.js';

const HEADER_WITHIN = 20;
/** In order of preference. */
const VALUE_HEADINGS = [
  /^(polarity|sentiment|极性|情感|情感极性|情感倾向)$/i,
  /^(category|class|label|tone|emotion|类别|分类)$/i,
  /^((sentiment|mean).?)?(score|valence|value|weight|mean|rating|得分|分数|分值|权重)$/i,
];

const filled = ({ cells }: GridRow): string[] => cells.filter(Boolean);
const isValue = (cell = ''): boolean => numberIn(cell) !== undefined || isPolarity(categoryKey(cell));

function isHeader(row: GridRow, index: number, rows: GridRow[]): boolean {
  const cells = filled(row);
  if (cells.length < 2 || cells.some((cell) => numberIn(cell) !== undefined)) return false;
  // Among rows that give a category, "term, neutral" is one more entry.
  const neighbour = rows[index + 1] ?? rows[index - 1];
  if (namesCategory(cells[1]) && neighbour && namesCategory(filled(neighbour)[1])) return false;
  return cells.some((cell) => WORD_HEADING.test(cell)) || cells.every((cell) => namesCategory(cell));
}

/** Reads the rows that have a word, and accounts for the others. */
function withWords(rows: GridRow[], word: number, read: (rows: GridRow[]) => Contents): Contents {
  const { listings, notes } = read(rows.filter(({ cells }) => cells[word]));
  return {
    listings,
    notes: notes.concat(
      notEntries(
        rows.filter(({ cells }) => !cells[word]),
        'it has no word',
      ),
    ),
  };
}

/** A row for each word and category. In the form of NRC's list, a 0 in a `flag` column denies the row. */
function readLong(
  file: string,
  rows: GridRow[],
  columns: Record<'word' | 'value' | 'flag', number>,
  named?: string,
): Contents {
  const { word, value, flag } = columns;
  const hasFlags = rows.every(
    ({ cells }) => /^[01]$/.test(cells[flag] ?? '') && numberIn(cells[value]) === undefined,
  );
  const pairs = rows.map(({ place, cells }) => ({
    place,
    entry: cells[word]!,
    value: hasFlags && cells[flag] === '0' ? '' : (cells[value] ?? ''),
  }));
  return readPairs(file, pairs, named);
}

/** A column of words for each category. */
function readSideBySide(file: string, header: string[], rows: GridRow[]): Contents {
  const listings = rows.flatMap(({ place, cells }) =>
    cells.flatMap((entry, column) => {
      if (entry === '') return [];
      if (!header[column])
        throw inputError(file, place, `${quoted(entry)} is under no heading. Give its column one.`);
      return { place, entry, category: categoryKey(header[column]) };
    }),
  );
  if (listings.length > 0 && listings.every(({ entry }) => numberIn(entry) !== undefined))
    throw inputError(file, rows[0]!.place, 'there are numbers, but no words. Add a column headed "word".');
  return { listings, notes: [] };
}

function readHeaded(file: string, [top, ...body]: GridRow[], named?: string): Contents {
  const header = top!.cells;
  const columnOf = (heading: RegExp): number => header.findIndex((name) => heading.test(name));
  const word = columnOf(WORD_HEADING);
  // Files that were joined have their header more than once.
  const unrepeated = body.filter(
    ({ cells }) => cells[word] !== header[word] || cells.join() !== header.join(),
  );
  if (word < 0) return readSideBySide(file, header, unrepeated);
  const value = VALUE_HEADINGS.map(columnOf).find((column) => column >= 0);
  return withWords(unrepeated, word, (rows) => {
    if (isInquirerHeader(header)) return readInquirer(header, rows);
    if (value !== undefined)
      return readLong(file, rows, { word, value, flag: columnOf(/^(association|flag)$/i) }, named);
    if (header.some((name) => namesCategory(name))) return readMarks(file, header, word, rows);
    if (named)
      return allIn(
        named,
        rows.map(({ place, cells }) => ({ place, entry: cells[word]! })),
      );
    const fix = `Name one category, polarity or score, or say what the words are, as in negative=${file}.`;
    throw inputError(file, top!.place, `no column gives a category. ${fix}`);
  });
}

/** With no header that we know, the first column has the words and the second their categories or scores. */
function readUnheaded(file: string, rows: GridRow[], named?: string): Contents {
  const top = rows[0]!;
  const word = top.cells.findIndex(Boolean);
  const values = rows.map(({ cells }) => cells[word + 1]);
  if (!values.some(isValue)) {
    if (named && rows.length === 1)
      return allIn(
        named,
        filled(top).map((entry) => ({ place: top.place, entry })),
      );
    const fix = 'Give one entry a line, or add the header word,category.';
    throw inputError(
      file,
      top.place,
      `${quoted(filled(top))} is neither one entry nor an entry and its category. ${fix}`,
    );
  }
  // A header in the user's own words names a category that no other row has.
  const headers = isValue(values[0]) || namesCategory(values[0]) || values.includes(values[0], 1) ? 0 : 1;
  const { listings, notes } = withWords(rows.slice(headers), word, (entries) =>
    readLong(file, entries, { word, value: word + 1, flag: word + 2 }, named),
  );
  return { listings, notes: notEntries(rows.slice(0, headers), 'it is a heading').concat(notes) };
}

function readRows(file: string, rows: GridRow[], named?: string): Contents | undefined {
  if (rows.length === 0) return { listings: [], notes: [] };
  const firstWide = rows.findIndex((row) => filled(row).length > 1);
  if (firstWide < 0) return readColumn(file, rows, named);

  const header = rows.slice(0, HEADER_WITHIN).findIndex(isHeader);
  // Titles above a table have one cell each.
  const start = header >= 0 ? header : firstWide;
  const { listings, notes } = (header >= 0 ? readHeaded : readUnheaded)(file, rows.slice(start), named);
  if (start >= HEADER_WITHIN || (header < 0 && start > rows.length / 2)) {
    const { place, cells } = rows[start]!;
    throw inputError(
      file,
      place,
      `it has ${cells.length} cells, but the rows above have one. Give one entry a line.`,
    );
  }
  return { listings, notes: notEntries(rows.slice(0, start), 'it stands above the table').concat(notes) };
}

const TOTAL = /^(((grand|sub) ?)?totals?|合计|总计)[:：]?( [\d.,-]+)?$/i;

/** With a category beside it, "total" is a word. */
function isTotal(row: GridRow): boolean {
  const words = filled(row).filter((cell) => /\p{L}/u.test(cell));
  return words.length === 1 && TOTAL.test(words[0]!);
}

/**
 * Reads one sheet in whichever layout it has. `named` is the category of entries that have none of their own;
 * without it, such a sheet gives undefined.
 */
export function readSheet(file: string, grid: GridRow[], named?: string): Contents | undefined {
  const builtFrom: string[] = [];
  const rows = grid
    .map(({ place, cells }) => ({ place, cells: cells.map((cell) => cell.trim()) }))
    .filter(({ cells }) => {
      const first = cells.find(Boolean);
      const hashes = hashesInLine(first);
      builtFrom.push(...hashes);
      return first && hashes.length === 0;
    });
  const totals = rows.length > 1 && isTotal(rows.at(-1)!) ? rows.splice(-1) : [];
  const contents = readRows(file, rows, named);
  const notes = notEntries(totals, 'it is the total of the rows above');
  return contents && { listings: contents.listings, notes: contents.notes.concat(notes), builtFrom };
}
