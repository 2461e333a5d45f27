import { cannotWrite } from '../errors.js';
import type { Observed } from '../events.js';
import { jsonLines } from '../io/json-lines.js';
import { requireWritable, writeOutFile } from '../io/out-file.js';
import { columnsOf, csvLines } from '../io/table/write.js';
import { rowWriter } from './rows/canonical.js';
import { ROLES } from './rows/columns.js';
import { readDataset } from './rows/dataset.js';
import type { Row } from './rows/example.js';
import { notesOf, reportNotes } from './rows/notes.js';
import { recordTerms } from './rows/public-sets.js';
import { type Reading, readingOf } from './rows/reading-settings.js';

export type RowFormat = 'jsonl' | 'csv' | 'tsv';

export interface ConvertOptions extends Reading, Observed {
  data: string;
  /** A file to write the rows to. */
  out?: string;
  /** By default `out`'s ending decides, and JSON Lines otherwise. */
  format?: RowFormat;
  overwrite?: boolean;
  /** Reads a file without labels, or leaves its labels out. */
  unlabelled?: boolean;
}

export interface ConvertResult {
  rows: Row[];
  /** The rows set aside or mended, each with its place and cause. */
  notes: object[];
}

export function formatRows(rows: Row[], format: RowFormat = 'jsonl'): Iterable<string> {
  if (format === 'jsonl') return jsonLines(rows);
  const names = columnsOf(rows);
  const columns = [...new Set([...ROLES.filter((role) => names.includes(role)), ...names])];
  return csvLines(rows, { columns, delimiter: format === 'tsv' ? '\t' : ',' });
}

/** The canonical rows of a file in any format that is read, with its other columns. */
export async function convertData(options: ConvertOptions): Promise<ConvertResult> {
  const { data, out, format, overwrite, onEvent } = options;
  if (out !== undefined) {
    if (format === undefined && /\.(xlsx?|parquet)$/i.test(out))
      throw cannotWrite(out, 'only JSON Lines, CSV and TSV are written');
    requireWritable(out, { inputs: [data, options.aliases], overwrite });
  }
  const dataset = await readDataset(data, { ...readingOf(options), labelled: !options.unlabelled, onEvent });
  reportNotes(dataset, options);
  const rows = dataset.examples.map(rowWriter(dataset));
  if (out !== undefined) {
    const ending = /\.([ct]sv)$/i.exec(out)?.[1]?.toLowerCase() as RowFormat | undefined;
    writeOutFile(out, formatRows(rows, format ?? ending));
    await recordTerms([out], dataset.terms).catch((error: unknown) => {
      throw cannotWrite(out, error);
    });
  }
  return { rows, notes: notesOf(dataset) };
}
