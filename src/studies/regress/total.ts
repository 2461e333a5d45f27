import { InputError } from '../../errors.js';
import type { Cells } from './cells.js';

const TOTAL = /^((grand )?totals?|sum|合计|总计)[:：]?$/i;

const SUBTOTAL = /^(sub-?totals?|小计)[:：]?$/i;
/** A spreadsheet's own subtotals put the group's name first. */
const GROUP_TOTAL = /(\btotals?|合计|汇总)[:：]?$/i;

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

const lacksPeriod = (periods: Cells[], row: number): boolean =>
  periods.length > 0 && !periods.some((cells) => /\d/.test(cells.textAt(row)));

/**
 * Whether the last row, whose cells are `record`, is a spreadsheet's total. Total is a firm too, so the row must also
 * lack a period, or hold the sum of a column.
 */
export function endsInTotal(record: string[], columns: Cells[], periods: Cells[]): boolean {
  if (!record.some((text) => TOTAL.test(text))) return false;
  return lacksPeriod(periods, (periods[0]?.length ?? 0) - 1) || columns.some(addsUp);
}

/** A row that says it is a subtotal, or says it is some total and has no period. */
export function findSubtotal(columns: Cells[], periods: Cells[]): number | undefined {
  return columns.flatMap((cells) => [
    ...cells.rowsMatching(SUBTOTAL),
    ...cells.rowsMatching(GROUP_TOTAL).filter((row) => lacksPeriod(periods, row)),
  ])[0];
}
