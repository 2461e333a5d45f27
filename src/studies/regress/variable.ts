import { gather } from '../../stats/vectors.js';
import { quoted } from '../../table/entry.js';
import { collectAll, type ColumnContext, isMissing, textOf } from '../input/collector.js';
import { asGroups, asIds, type Ids } from '../input/ids.js';
import { asNumbers } from '../input/numbers.js';

/** A column, or what an expression makes of columns. */
export interface Variable {
  /** Numbers, or places in `levels`; NaN for a missing one. */
  values: Float64Array;
  /** Of a factor. */
  levels?: string[];
  /** The reason to count, for a row whose value is missing. */
  whyMissing: (row: number) => string;
}

/** What an expression wants of a column. `either` gives a factor if the column is text. */
export type Reading = 'numbers' | 'groups' | 'either';

/** A factor with these very levels is also the numbers 0 and 1. */
export const TRUTH = ['FALSE', 'TRUE'];

export function fromIds({ codes, levels }: Ids): Pick<Variable, 'values' | 'levels'> {
  const values = new Float64Array(codes);
  for (let row = 0; row < codes.length; row++) if (codes[row]! < 0) values[row] = NaN;
  return { values, levels };
}

export function asFactor(variable: Variable): Required<Variable> {
  if (variable.levels) return variable as Required<Variable>;
  const codes = new Map<number, number>();
  const values = variable.values.map((value) =>
    Number.isNaN(value) ? NaN : (codes.get(value) ?? codes.set(value, codes.size).size - 1),
  );
  return { ...variable, values, levels: [...codes.keys()].map(String) };
}

/** The variable's values at other rows. Row -1 is missing for the reason `whyAbsent`. */
export function atRows(variable: Variable, rows: Int32Array, whyAbsent: string, prefix = ''): Variable {
  return {
    ...variable,
    values: gather(variable.values, rows),
    whyMissing: (row) => (rows[row]! < 0 ? whyAbsent : prefix + variable.whyMissing(rows[row]!)),
  };
}

/** NA is a ticker among tickers, and a missing value among numeric codes. */
export function firmsIn(cells: readonly unknown[], context: ColumnContext): Ids {
  const ids = collectAll(asIds, cells, context);
  const isCoded =
    ids.levels.some(isMissing) && ids.levels.every((id) => isMissing(id) || /^[\d.]+$/.test(id));
  return isCoded ? collectAll(asGroups, cells, context) : ids;
}

function isNumber(text: string): boolean {
  return /^[-+−(]?\p{Sc}?[\d.,\s]*\d(e[-+]?\d+)?[%)]?$/iu.test(text);
}

export function readCells(
  cells: readonly unknown[],
  reading: Reading,
  context: ColumnContext,
): Pick<Variable, 'values' | 'levels'> {
  const first = textOf(cells.find((cell) => !isMissing(textOf(cell))));
  const refuse: ColumnContext['refuse'] = (row, causeAndFix) =>
    context.refuse(
      row,
      reading === 'either' ? `${causeAndFix} For a column of categories, write factor(…).` : causeAndFix,
    );
  const numbers = (): { values: Float64Array } => ({
    values: collectAll(asNumbers, cells, { ...context, refuse }),
  });
  if (reading !== 'groups' && !/\p{L}/u.test(first.replace(/\de/i, ''))) return numbers();

  const { values, levels = [] } = fromIds(collectAll(asGroups, cells, context));
  if (reading === 'groups') return { values, levels };
  if (levels.every((level) => TRUTH.includes(level.toUpperCase())))
    return {
      values: values.map((code) => (code >= 0 ? TRUTH.indexOf(levels[code]!.toUpperCase()) : NaN)),
      levels: TRUTH,
    };
  // One stray word must not turn a column of numbers into thousands of dummies.
  return reading === 'numbers' || levels.some(isNumber) ? numbers() : { values, levels };
}

export const listed = (names: string[]): string =>
  names.slice(0, 20).map(quoted).join(', ') + (names.length > 20 ? ', …' : '');
