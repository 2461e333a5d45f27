import { gather } from '../../stats/vectors.js';
import { collectAll, type ColumnContext, isMissing } from '../input/collector.js';
import { asGroups, asIds, type Ids, mergeSpellings } from '../input/ids.js';
import type { Cells } from './cells.js';

/** A column, or what an expression makes of columns. */
export interface Variable {
  /** Numbers, or places in `levels`; NaN for a missing one. */
  values: Float64Array;
  /** Of a factor. */
  levels?: string[];
  /** Whether the levels are firms, which a formula may spell in any of their ways. */
  isFirms?: boolean;
  /** The reason to count, for a row whose value is missing. */
  whyMissing: (row: number) => string;
}

export type Factor = Variable & { levels: string[] };

/** What an expression wants of a column. `either` gives a factor if the column is text. */
export type ColumnUse = 'numbers' | 'groups' | 'either';

/** A factor with these very levels is also the numbers 0 and 1. */
export const TRUTH = ['FALSE', 'TRUE'];

export function asFactor(variable: Variable): Factor {
  if (variable.levels) return variable as Factor;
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
export function firmsIn(cells: string[], context: ColumnContext): Ids {
  const ids = collectAll(asIds, cells, context);
  const isCoded =
    ids.levels.some(isMissing) && ids.levels.every((id) => isMissing(id) || /^[\d.]+$/.test(id));
  return mergeSpellings(isCoded ? collectAll(asGroups, cells, context) : ids, context);
}

const NUMBER_LIKE = /^[-+−(]?\p{Sc}?[\d.,'’\s]*\d(e[-+]?\d+)?\s*[%)\p{Sc}]?$/iu;

export function readCells(cells: Cells, reading: ColumnUse): Pick<Variable, 'values' | 'levels'> {
  // One stray word must not turn a column of numbers into thousands of dummies.
  if (reading === 'groups' || !cells.hasPlainNumbers) {
    const { values, levels } = cells.factor((texts, context) => collectAll(asGroups, texts, context));
    if (reading === 'groups') return { values, levels };
    const truths = levels.map((level) => TRUTH.indexOf(level.toUpperCase()));
    if (!truths.includes(-1)) return { values: values.map((code) => truths[code] ?? NaN), levels: TRUTH };
    if (reading === 'either' && !levels.some((level) => NUMBER_LIKE.test(level.normalize('NFKC'))))
      return { values, levels };
  }
  return {
    values: cells.numbers(reading === 'either' ? ' For a column of categories, write factor(…).' : ''),
  };
}
