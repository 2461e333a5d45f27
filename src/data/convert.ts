import { statSync } from 'node:fs';
import { InputError, messageOf } from '../errors.js';
import type { Observed } from '../events.js';
import { writeAtomically } from '../files.js';
import { jsonLines } from '../json-lines.js';
import { csvLines } from '../table/write.js';
import { ROLES } from './columns.js';
import { datasetNotices, readDataset } from './dataset.js';
import type { Row } from './example.js';
import { recordTerms } from './public-sets.js';
import { type Reading, readingOf } from './reading-settings.js';
import { canonicalRow, notesOf } from './split.js';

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
  const columns = ROLES.filter((role) => rows.some((row) => row[role] !== undefined));
  return csvLines(rows, { columns, delimiter: format === 'tsv' ? '\t' : ',' });
}

function requireFree(out: string, { data, overwrite, format }: ConvertOptions): void {
  if (format === undefined && /\.(xlsx?|parquet)$/i.test(out))
    throw new Error('only JSON Lines, CSV and TSV are written');
  const [target, source] = [out, data].map((file) => statSync(file, { throwIfNoEntry: false }));
  if (!target) return;
  if (!target.isFile()) throw new Error('it is not a plain file');
  if (target.ino === source?.ino && target.dev === source.dev) throw new Error('it is the input');
  if (target.size > 0 && !overwrite) throw new Error('it exists, and --overwrite was not given');
}

/** The canonical rows of a file in any format that is read. */
export async function convertData(options: ConvertOptions): Promise<ConvertResult> {
  const { data, out, onEvent } = options;
  const writing = async (action: (file: string) => unknown): Promise<void> => {
    try {
      if (out !== undefined) await action(out);
    } catch (error) {
      throw new InputError(`Cannot write to ${out}: ${messageOf(error)}. Choose another --out.`);
    }
  };
  await writing((file) => requireFree(file, options));
  const dataset = await readDataset(data, { ...readingOf(options), labelled: !options.unlabelled, onEvent });
  for (const message of datasetNotices(dataset)) onEvent?.({ type: 'notice', message });
  const rows = dataset.examples.map(canonicalRow);
  await writing((file) => {
    const ending = /\.([ct]sv)$/i.exec(file)?.[1]?.toLowerCase() as RowFormat | undefined;
    writeAtomically(file, formatRows(rows, options.format ?? ending));
    return recordTerms([file], dataset.terms);
  });
  return { rows, notes: notesOf(dataset) };
}
