import type { Table } from '../../report/tables.js';
import { summaryTable } from '../summary-table.js';
import type { CrashResult } from './crash.js';

export function crashSummaryTable({ period, firms, rows }: CrashResult): Table {
  const variables = [
    'crash',
    'ncskew',
    'duvol',
    'ret',
    'sigma',
    'kv',
    period === 'year' ? 'weeks' : 'days',
  ] as const;
  return summaryTable(
    'crash-risk',
    `Crash risk by firm and ${period} (firms: ${firms})`,
    variables.map((name) => [name, Float64Array.from(rows, (row) => row[name] ?? NaN)]),
  );
}
