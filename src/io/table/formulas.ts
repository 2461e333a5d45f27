/** What a spreadsheet would run, full-width signs included, after any apostrophes that already guard it. */
const FORMULA = /^'*[=+\-@\t\r＝＋－＠]/;
/** csv-stringify's own guard would make text of "-0.5". */
const NEGATIVE_NUMBER = /^-(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;

/** Puts an apostrophe before a cell that a spreadsheet would take for a formula. */
export function escapeFormula(cell: string): string {
  return FORMULA.test(cell) && !NEGATIVE_NUMBER.test(cell) ? `'${cell}` : cell;
}

/** So that a file written here reads back as it was, with its offsets right. */
export function unescapeFormula(cell: string): string {
  return cell[0] === "'" && FORMULA.test(cell) ? cell.slice(1) : cell;
}
