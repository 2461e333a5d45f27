/** Whether a cell holds a value that prose would not have between two delimiters, such as a label. */
export type ValueTest = (cell: string) => boolean;

/** A space may come only before a time of day: "2 7" is what lies between the commas of "0,2 7,8". */
const NUMBER_OR_DATE = /^[+-]?\d+(?:(?:[.,/:T-]| (?=\d\d?:))\d+)*$/;

/** Prose has a space after its commas and semicolons, or a comma inside a number. */
function cellsOf(line: string, delimiter: string): string[] {
  if (delimiter === ',') return line.split(/,(?! )(?:(?<!\d,)|(?!\d{3}(?!\d)))/);
  return line.split(delimiter === ';' ? /;(?! )/ : delimiter);
}

/**
 * Whether the lines of one record of `width` cells are rather a row each. A quote that opens one row's text and a
 * quote that ends a later row's make valid CSV, in which the rows between them are lost.
 */
export function areSwallowedRows(
  lines: string[],
  width: number,
  delimiter: string,
  isLabel?: ValueTest,
): boolean {
  const rows = lines
    .filter((line) => line.trim() !== '')
    .map((line) => cellsOf(line, delimiter).map((cell) => cell.trim()));
  const first = rows[0]!;
  if (first.length < Math.max(2, width)) return false;
  const alike = rows.filter(({ length }) => length === first.length);
  if (alike.at(-1) !== rows.at(-1) || 2 * alike.length <= rows.length) return false;
  const kinds: ValueTest[] = [(cell) => NUMBER_OR_DATE.test(cell), (cell) => isLabel?.(cell) === true];
  // With no value to go by, only tabs tell: prose has few of them, except to indent.
  if (!kinds.some((isValue) => [...first, ...rows.at(-1)!].some(isValue)))
    return delimiter === '\t' && first.every((cell) => /[^"]/.test(cell));
  return kinds.some((isValue) => first.some((_, column) => alike.every((cells) => isValue(cells[column]!))));
}
