import { join } from 'node:path';
import { requireWritable } from '../../out-file.js';
import { removeReport } from '../../report/write.js';
import { type OutOptions, requireFolder } from '../output.js';

// The files of --out.

export const CONTEXTS_FILE = 'contexts.json';
export const SHARES_FILE = 'shares.csv';
export const CLAUSES_FILE = 'clauses.csv';

/** `overwrite` replaces an earlier run's files, but never one of this run's `inputs`. */
export function requireMeasuresFolder(options: OutOptions, inputs: unknown[]): void {
  requireFolder(options);
  for (const name of [CONTEXTS_FILE, SHARES_FILE, CLAUSES_FILE])
    requireWritable(join(options.out!, name), { inputs, overwrite: true });
}

/** An earlier run's would pass for this one's. */
export function removeContextsReport(folder: string): void {
  const tables = ['contexts', 'central', 'regressions', 'lasso', 'random', 'merging'];
  removeReport(folder, ['gap', 'merging'], tables);
}
