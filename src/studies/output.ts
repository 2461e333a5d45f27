import { mkdirSync, readdirSync, statSync } from 'node:fs';
import { extname } from 'node:path';
import { InputError } from '../errors.js';
import { jsonLines } from '../json-lines.js';
import { cannotWrite, requireWritable, writeOutFile } from '../out-file.js';
import { csvLines } from '../table/write.js';

export interface OutOptions {
  out?: string;
  overwrite?: boolean;
}

const ROW_FORMATS = ['.csv', '.tsv', '.jsonl'];

/** For a study that writes one table, to call before its work. */
export function requireRowsFile({ out, overwrite }: OutOptions, inputs: unknown[]): void {
  if (out === undefined) return;
  if (!ROW_FORMATS.includes(extname(out).toLowerCase()))
    throw new InputError(`--out ${out}: name a ${ROW_FORMATS.join(', ')} file.`);
  requireWritable(out, { inputs, overwrite });
}

/** In the format that the name asks for. A missing value is null. */
export function writeRows(out: string, rows: readonly object[], columns?: string[]): void {
  const extension = extname(out).toLowerCase();
  const delimiter = extension === '.tsv' ? '\t' : ',';
  writeOutFile(out, extension === '.jsonl' ? jsonLines(rows) : csvLines(rows, { columns, delimiter }));
}

/** For a study that writes a folder, to call before its work. Files in it are replaced only by `overwrite`. */
export function requireFolder({ out, overwrite }: OutOptions): void {
  if (out === undefined) return;
  try {
    if (statSync(out, { throwIfNoEntry: false })?.isDirectory() === false) throw new Error('it is a file');
    mkdirSync(out, { recursive: true });
    if (!overwrite && readdirSync(out).length > 0)
      throw new Error('it is not empty, and --overwrite was not given');
  } catch (error) {
    throw cannotWrite(out, error);
  }
}
