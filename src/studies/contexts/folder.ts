import { removeReport } from '../../report/write.js';

// The files of --out.

export const CONTEXTS_FILE = 'contexts.json';
export const SHARES_FILE = 'shares.csv';
export const CLAUSES_FILE = 'clauses.csv';

/** An earlier run's would pass for this one's. */
export function removeContextsReport(folder: string): void {
  const tables = ['contexts', 'central', 'regressions', 'lasso', 'random', 'merging'];
  removeReport(folder, ['gap', 'merging'], tables);
}
