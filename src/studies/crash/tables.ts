import type { Table } from '../../report/tables.js';
import { mean, variance } from '../../stats/summary.js';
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
  return {
    name: 'crash-risk',
    caption: `Crash risk by firm and ${period} (firms: ${firms})`,
    columns: ['Variable', 'N', 'Mean', 'SD', 'Min', 'Max'].map((header, at) => ({
      header,
      digits: at > 1 ? 4 : 0,
    })),
    rows: variables.map((name) => {
      const values = Float64Array.from(rows.flatMap((row) => row[name] ?? [])).sort();
      if (values.length === 0) return [name, 0, null, null, null, null];
      return [name, values.length, mean(values), Math.sqrt(variance(values)), values[0]!, values.at(-1)!];
    }),
  };
}
