import type { Table, TableCell } from '../report/tables.js';
import { mean, variance } from '../stats/summary.js';

/** A row for each variable, from its values that are not NaN. */
export function summaryTable(name: string, caption: string, variables: [TableCell, Float64Array][]): Table {
  return {
    name,
    caption,
    columns: ['Variable', 'N', 'Mean', 'SD', 'Min', 'Max'].map((header, at) => ({
      header,
      digits: at > 1 ? 4 : 0,
    })),
    rows: variables.map(([variable, all]) => {
      const values = all.filter((value) => !Number.isNaN(value)).sort();
      if (values.length === 0) return [variable, 0, null, null, null, null];
      return [variable, values.length, mean(values), Math.sqrt(variance(values)), values[0]!, values.at(-1)!];
    }),
  };
}
