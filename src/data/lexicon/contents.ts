import { basename, extname } from 'node:path';
import { z } from 'zod';
import { packageFile } from '../../base/paths.js';
import { InputError } from '../../errors.js';
import type { Observed } from '../../events.js';
import { readJson } from '../../io/files.js';
import type { GridRow } from '../../io/table/grid.js';
import { readSheets } from '../../io/table/sheets.js';
import { readText } from '../../io/table/text.js';
import { categoryInName, type Contents, namesCategory, notEntries } from './listing.js';
import { BUILTIN_FILES, parseName } from './names.js';
import { readSheet } from './sheet.js';
import { looksStructured, readStructured } from './structured.js';

export interface DictionaryOptions extends Observed {
  /** Overrules the detection of the file's encoding. */
  encoding?: string;
}

function uncategorised(file: string): InputError {
  return new InputError(
    `${file}: nothing says what category its words are in. Put that in the file's name, as in negative.txt, or before it, as in negative=${file}.`,
  );
}

/** JSON.parse is many times quicker than the YAML parser, and every default run reads these. */
function readBuiltin(asset: string): Contents {
  const lists = readJson(packageFile(asset), z.record(z.string(), z.array(z.string())));
  const listings = Object.entries(lists).flatMap(([category, entries]) =>
    entries.map((entry, index) => ({ place: `${category}, item ${index + 1}`, entry, category })),
  );
  return { listings, notes: [] };
}

async function readWorkbook(
  file: string,
  named: string | undefined,
  options: DictionaryOptions,
): Promise<Contents> {
  const sheets = await readSheets(file, { ...options, isLabel: namesCategory });
  const sheetNames = sheets.map(({ name }) => (/\.xlsx$/i.test(file) ? categoryInName(name) : undefined));
  // Beside sheets that are named for their categories, another is a page of notes.
  const hasNamedSheets = sheetNames.some(Boolean);
  const parts = sheets.map(({ rows }, sheet) => {
    if (hasNamedSheets && !sheetNames[sheet]) return undefined;
    return readSheet(file, rows, sheetNames[sheet] ?? named);
  });
  if (parts.every((part) => !part)) throw uncategorised(file);
  const skipped = (rows: GridRow[]): Contents['notes'] =>
    notEntries(
      rows.filter(({ cells }) => cells.some(Boolean)),
      'its sheet is not named for a category',
    );
  return {
    listings: parts.flatMap((part) => part?.listings ?? []),
    notes: parts.flatMap((part, sheet) => part?.notes ?? skipped(sheets[sheet]!.rows)),
    builtFrom: parts.flatMap((part) => part?.builtFrom ?? []),
  };
}

/** An entry a line, with comments after `#` or `;`. Undefined if the text is rather a table. */
function readLines(file: string, text: string, named?: string): Contents | undefined {
  const lines = text
    .split(/\r\n?|\n/)
    .map((line, index) => ({ place: `line ${index + 1}`, cells: [line.trim()] }))
    .filter(({ cells }) => cells[0]);
  const isComment = ({ cells }: GridRow): boolean => /^(#|;)(\s|[#;]|$)/.test(cells[0]!);
  const entries = lines.filter((line) => !isComment(line));
  if (entries.filter(({ cells }) => /[\t,;]/.test(cells[0]!)).length > entries.length / 2) return undefined;
  const contents = readSheet(file, entries, named);
  if (!contents) throw uncategorised(file);
  return {
    ...contents,
    notes: notEntries(lines.filter(isComment), 'it is a comment').concat(contents.notes),
  };
}

/** Finds a dictionary's form, and reads all that it says. */
export async function readContents(name: string, options: DictionaryOptions): Promise<Contents> {
  const asset = BUILTIN_FILES.get(name);
  if (asset) return readBuiltin(asset);
  const { file, category } = parseName(name);
  const named = category ?? categoryInName(basename(file, extname(file)));
  if (/\.(xlsx|csv|tsv|parquet)$/i.test(file)) return readWorkbook(file, named, options);
  const text = await readText(file, options);
  if (/\.(json|ya?ml)$/i.test(file) || looksStructured(text)) return readStructured(file, text, named);
  // Any notice about the encoding has been given.
  return readLines(file, text, named) ?? readWorkbook(file, named, { encoding: options.encoding });
}
