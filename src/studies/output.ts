import { statSync } from 'node:fs';
import { dirname, extname, relative } from 'node:path';
import { cannotWrite, InputError } from '../errors.js';
import type { Observed } from '../events.js';
import { jsonLines } from '../io/json-lines.js';
import { requireWritable, writeOutFile } from '../io/out-file.js';
import { claimFiles, isEmptyFolder, ownFiles, requireInputsSpared } from '../io/own-files.js';
import { csvLines } from '../io/table/write.js';
import type { Report } from '../report/write.js';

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

/**
 * For a study that writes a folder, to call before its work, with the `names` of its files beside the report. Only
 * `overwrite` replaces an earlier study's files. The user's own, and the `inputs` that are paths, are never replaced.
 */
export function requireFolder({ out, overwrite }: OutOptions, inputs: unknown[], names: string[] = []): void {
  if (out === undefined) return;
  try {
    if (statSync(out, { throwIfNoEntry: false })?.isDirectory() === false) throw new Error('it is a file');
    if (!overwrite && !isEmptyFolder(out)) throw new Error('it is not empty, and --overwrite was not given');
    const parts = ownFiles(out).filter((file) =>
      ['data', 'figures', 'tables'].includes(relative(out, dirname(file))),
    );
    requireInputsSpared(out, [...ownFiles(out, ['report.html', ...names]), ...parts], inputs);
    claimFiles(out, ['report.html', ...names]);
  } catch (error) {
    throw error instanceof InputError ? error : cannotWrite(out, error);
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
