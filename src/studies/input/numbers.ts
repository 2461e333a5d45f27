import { quoted } from '../../base/lists.js';
import { type Fields } from '../../io/table/entry.js';
import { columnsOf } from '../../io/table/write.js';
import { type ColumnContext, type ColumnType, isMissing, textOf } from './collector.js';

const MARKS = ['.', ','] as const;
type Mark = (typeof MARKS)[number];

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

/** The decimal marks that a table's columns of numbers show. A column that can be read with either shows none. */
function marksShownBy(records: readonly Fields[]): Set<Mark> {
  const shown = columnsOf(records).flatMap((name) => {
    const texts = records.map((fields) => textOf(fields[name])).filter((text) => !isMissing(text));
    const fitting = MARKS.filter((mark) => texts.every((text) => numberWith(mark, text) !== undefined));
    return fitting.length === 1 ? fitting : [];
  });
  return new Set(shown);
}

/** The decimal mark of a column whose own values show none. `unclear` is the first that depends on it. */
function markOfTable(
  { head = [], delimiter = ',', showsPoint, refuse }: ColumnContext,
  unclear: { row: number; text: string },
  hasWholeNumbers: boolean,
): Mark {
  if (showsPoint) return '.';
  const [mark, rival] = marksShownBy(head);
  if (mark && !rival) return mark;
  const isPoint = !unclear.text.normalize('NFKC').includes(',');
  // Programs print prices to three places, but then every one of them. Where commas mark decimals, they part no cells.
  if (isPoint && !mark && !hasWholeNumbers && delimiter === ',') return '.';
  throw refuse(
    unclear.row,
    `the ${isPoint ? 'point' : 'comma'} in ${quoted(unclear.text)} could mark thousands or decimals, and ` +
      `${rival ? 'the other columns use both marks' : 'no other column shows which'}. ` +
      'Remove the marks of thousands, or give this number a fourth decimal.',
  );
}

/**
 * Numbers, with NaN for a missing one and for any that `isCode` knows as a vendor's mark for one. A value such as
 * 1,234 is read by the decimal mark that the column's other values show, or else the table's other columns.
 */
export function numbersWithCodes(isCode: (text: string) => boolean): ColumnType<Float64Array> {
  return (context) => {
    const { refuse } = context;
    const values: number[] = [];
    /** The rows that read otherwise with a decimal comma, each with that value. */
    const withComma: number[] = [];
    const shown: Partial<Record<Mark, string>> = {};
    let unclear: { row: number; text: string } | undefined;

    function either(text: string, point: number, comma: number): number {
      if (point === comma) return point;
      withComma.push(values.length, comma);
      if (!unclear || (text.includes(',') && !unclear.text.includes(',')))
        unclear = { row: values.length, text };
      return point;
    }

    function read(text: string): number {
      if (PLAIN.test(text) && (shown['.'] !== undefined || !text.includes('.'))) return Number(text);
      if (THREE_PLACES.test(text)) return either(text, Number(text), Math.round(1000 * Number(text)));
      if (isMissing(text) || isCode(text)) return NaN;
      const row = values.length;
      const [point, comma] = [numberWith('.', text), numberWith(',', text)];
      if (point !== undefined && comma !== undefined) return either(text, point, comma);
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
        const hasWholeNumbers = (): boolean =>
          values.filter((value) => !Number.isNaN(value)).length > withComma.length / 2;
        const mark =
          MARKS.find((own) => shown[own] !== undefined) ??
          (unclear && markOfTable(context, unclear, hasWholeNumbers()));
        if (mark === ',')
          for (let at = 0; at < withComma.length; at += 2) values[withComma[at]!] = withComma[at + 1]!;
        return Float64Array.from(values);
      },
    };
  };
}

export const asNumbers = numbersWithCodes(() => false);
