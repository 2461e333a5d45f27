import { quoted } from '../../table/entry.js';
import { type ColumnType, isMissing, textOf } from './collector.js';

type Mark = '.' | ',';

const PLAIN = /^-?\d+(\.\d+)?$/;
/** Such as 12.470, which is 12470 with a decimal comma. A column of prices can hold nothing else. */
const THREE_PLACES = /^-?[1-9]\d{0,2}\.\d{3}$/;
const WRITTEN: Record<Mark, RegExp> = {
  '.': /^([1-9]\d{0,2}(,\d{2,3})*,\d{3}|\d+|(?=\.\d))(\.\d*)?(e[-+]?\d+)?$/i,
  ',': /^([1-9]\d{0,2}(\.\d{3})+|\d+|(?=,\d))(,\d*)?(e[-+]?\d+)?$/i,
};

/** The number that a text is with this decimal mark, allowing for grouping, a currency, % and an accountant's minus. */
function numberWith(mark: Mark, text: string): number | undefined {
  const bare = text
    .normalize('NFKC')
    .replace(/\p{Sc}/gu, '')
    .replace(/(?<=\d)[ '’](?=\d{3}(?!\d))/g, '')
    .trim()
    .replace(/^\((.*)\)$/, '-$1');
  const [, sign, digits = '', percent] = /^(?:\+|([-−–]))?\s*(.*?)\s*(%)?$/.exec(bare) ?? [];
  if (!WRITTEN[mark].test(digits)) return undefined;
  const size = Number(digits.replaceAll(mark === '.' ? ',' : '.', '').replace(',', '.'));
  return Number.isFinite(size) ? (sign ? -size : size) / (percent ? 100 : 1) : undefined;
}

/**
 * Numbers, with NaN for a missing one and for any that `isCode` knows as a vendor's mark for one. A value such as
 * 1,234 is read by the decimal mark that the column's other values show.
 */
export function numbersWithCodes(isCode: (text: string) => boolean): ColumnType<Float64Array> {
  return ({ refuse }) => {
    const values: number[] = [];
    /** The rows that read otherwise with a decimal comma, each with that value. */
    const withComma: number[] = [];
    const threePlaces: number[] = [];
    const shown: Partial<Record<Mark, string>> = {};
    let unclear: { row: number; text: string } | undefined;

    function read(text: string): number {
      if (PLAIN.test(text) && (shown['.'] !== undefined || !text.includes('.'))) return Number(text);
      const row = values.length;
      if (THREE_PLACES.test(text)) {
        threePlaces.push(row);
        return Number(text);
      }
      if (isMissing(text) || isCode(text)) return NaN;
      const [point, comma] = [numberWith('.', text), numberWith(',', text)];
      if (point !== undefined && comma !== undefined) {
        if (point !== comma) withComma.push(row, comma);
        if (text.includes(',')) unclear ??= { row, text };
        return point;
      }
      const value = point ?? comma;
      if (value === undefined)
        throw refuse(row, `${quoted(text)} is not a number. Correct it, or leave the cell empty.`);
      shown[point === undefined ? ',' : '.'] ??= text;
      if (shown['.'] !== undefined && shown[','] !== undefined) {
        const both = `${quoted(shown['.'])} and ${quoted(shown[','])}`;
        throw refuse(row, `${both} have different decimal marks. Use one throughout.`);
      }
      return value;
    }

    return {
      push: (cell) => values.push(typeof cell === 'number' && isFinite(cell) ? cell : read(textOf(cell))),
      finish() {
        if (shown[','] !== undefined) {
          for (let at = 0; at < withComma.length; at += 2) values[withComma[at]!] = withComma[at + 1]!;
          for (const row of threePlaces) values[row] = Math.round(1000 * values[row]!);
        } else if (unclear && shown['.'] === undefined) {
          throw refuse(
            unclear.row,
            `the comma in ${quoted(unclear.text)} could mark thousands or decimals. Write plain numbers, as in 1234.5.`,
          );
        }
        return Float64Array.from(values);
      },
    };
  };
}

export const asNumbers = numbersWithCodes(() => false);
