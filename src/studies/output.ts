import { mkdirSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { dirname, extname, join } from 'node:path';
import { InputError } from '../errors.js';
import type { Observed } from '../events.js';
import { jsonLines } from '../json-lines.js';
import { cannotWrite, requireWritable, writeOutFile } from '../out-file.js';
import type { Report } from '../report/write.js';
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

/** Where a study's files lie within its folder. */
const WRITTEN_FOLDERS = ['.', 'data', 'tables', 'figures'];

/**
 * For a study that writes a folder, to call before its work. Files in it are replaced only by `overwrite`, and those
 * of the `inputs` that are paths never are.
 */
export function requireFolder({ out, overwrite }: OutOptions, inputs: unknown[]): void {
  if (out === undefined) return;
  try {
    if (statSync(out, { throwIfNoEntry: false })?.isDirectory() === false) throw new Error('it is a file');
    mkdirSync(out, { recursive: true });
    if (readdirSync(out).length === 0) return;
    if (!overwrite) throw new Error('it is not empty, and --overwrite was not given');
    const written = WRITTEN_FOLDERS.map((name) => join(realpathSync(out), name));
    const input = inputs
      .flat()
      .filter((file) => typeof file === 'string')
      .find(
        (file) =>
          statSync(file, { throwIfNoEntry: false })?.isFile() &&
          written.includes(dirname(realpathSync(file))),
      );
    if (input !== undefined)
      throw new Error(`the input ${input} lies among the files that the study replaces`);
  } catch (error) {
    throw cannotWrite(out, error);
  }
}

/**
 * Writes the page with its tables and figures, and returns its path. Those that a study does not always make, such as
 * `dropped`, are removed first: an earlier run's would pass for this one's.
 * @internal Or the published types would reach Vega-Lite's, which do not compile.
 */
export async function writeStudyReport(
  folder: string,
  report: Report,
  { figures = [], tables = [] }: { figures?: string[]; tables?: string[] },
  observed: Observed,
): Promise<string> {
  const { removeReport, writeReport } = await import('../report/write.js');
  removeReport(folder, figures, [...tables, 'dropped']);
  return writeReport(folder, report, observed);
}
