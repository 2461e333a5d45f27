import { InputError } from '../../errors.js';
import type { Cells } from './cells.js';

const TOTAL = /^((grand )?totals?|sum|合计|总计)[:：]?$/i;

/** Allowing for cells that were saved rounded. */
function addsUp(cells: Cells): boolean {
  try {
    const values = cells.numbers().filter((value, row) => value !== 0 || row === cells.length - 1);
    const above = values.subarray(0, -1).filter((value) => !Number.isNaN(value));
    const sum = above.reduce((total, value) => total + value, 0);
    return above.length > 1 && Math.abs(values.at(-1)! - sum) < 0.01 * Math.abs(sum);
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}

/**
 * Whether the last row, whose cells are `record`, is a spreadsheet's total. Total is a firm too, so the row must also
 * lack a period, or hold the sum of a column.
 */
export function endsInTotal(record: string[], columns: Cells[], periods: Cells[]): boolean {
  if (!record.some((text) => TOTAL.test(text))) return false;
  return (periods.length > 0 && !periods.some(({ last }) => /\d/.test(last))) || columns.some(addsUp);
}
