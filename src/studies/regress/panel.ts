import { InputError } from '../../errors.js';
import { inputError, quoted } from '../../table/entry.js';
import { firmFinder } from '../input/ids.js';
import type { Cells } from './cells.js';
import { inUnit, labelOf, readPeriods, sharedUnit, stepsOf, type Unit } from './periods.js';
import { asFactor, firmsIn, type Variable } from './variable.js';

export const KEYS = ['firm', 'period'] as const;
export type Key = (typeof KEYS)[number];

/** One file's columns, as cells. */
export interface Part {
  file: string;
  length: number;
  header: string[];
  cells: Map<string, Cells>;
  /** The columns of its firms and periods. It throws if they are not plain. */
  keys: () => Partial<Record<Key, string>>;
  placeOf: (row: number) => string;
}

/** A row for each firm and period that any of the parts has. */
export interface Panel {
  length: number;
  firm?: Variable;
  /** As labels. */
  period?: Variable;
  /** What a lag of one is, such as "1 year". */
  step: string;
  /** For each part, its row at each of the panel's, or -1. */
  sources: Int32Array[];
  /** For each row, that of the same firm so many periods before, or -1. */
  rowsBefore: (lag: number) => Int32Array;
}

/** A part's rows: their firms as places in one list for all parts, and their periods in one unit. */
type Keyed = { part: Part } & Partial<Record<Key, Float64Array>>;

function keyCells(part: Part, key: Key): Cells | undefined {
  const name = part.keys()[key];
  return name === undefined ? undefined : part.cells.get(name);
}

function matchFirms(parts: Part[]): { firms: string[]; codes: (Float64Array | undefined)[] } {
  const firms: string[] = [];
  const codes = parts.map((part) => {
    const ids = keyCells(part, 'firm')?.factor(firmsIn);
    const find = firmFinder(firms);
    const places = ids?.levels.map((firm) => find(firm) ?? firms.push(firm) - 1);
    return ids?.values.map((code) => places![code] ?? NaN);
  });
  return { firms, codes };
}

/** One number for a firm and a period; NaN if either is missing. */
const keyOf = (firm = 0, period = 0, firmCount: number): number => period * firmCount + firm;

/** The row of each key. A repeated one is refused. */
function indexOf({ part, firm, period }: Keyed, firmCount: number, unit: Unit): Map<number, number> {
  const rows = new Map<number, number>();
  for (let row = 0; row < part.length; row++) {
    const key = keyOf(firm?.[row], period?.[row], firmCount);
    if (Number.isNaN(key)) continue;
    if (rows.has(key)) {
      const cells = Object.values(part.keys()).map(
        (name) => `${name} ${quoted(part.cells.get(name)!.textAt(row))}`,
      );
      const repeated = [firm && 'firm', period && (unit === 'number' ? 'period' : unit)].filter(Boolean);
      throw inputError(
        part.file,
        part.placeOf(row),
        `${cells.join(', ')} repeats the ${repeated.join(' and ')} of ${part.placeOf(rows.get(key)!)}. ` +
          'Keep one of the rows, or name other columns with --panel FIRM,PERIOD.',
      );
    }
    rows.set(key, row);
  }
  return rows;
}

/** A part with only one of the two keys, such as firms' industries, gives its row to all that share that key. */
export function joinParts(parts: Part[]): Panel {
  const { firms, codes } = matchFirms(parts);
  const dated = parts.flatMap((part, at) => {
    const cells = keyCells(part, 'period');
    return cells ? { part, file: part.file, periods: readPeriods(cells), firms: codes[at] } : [];
  });
  const unit = dated.length > 0 ? sharedUnit(dated) : 'number';
  const keyed = parts.map((part, at): Keyed => {
    const own = dated.find((other) => other.part === part);
    return { part, firm: codes[at], period: own && inUnit(own.periods, unit) };
  });
  const keys = KEYS.filter((key) => keyed.some((own) => own[key]));
  const isFull = (own: Keyed): boolean => keys.every((key) => own[key]);
  const keyless =
    keyed.find(({ firm, period }) => !firm && !period) ?? (keyed.some(isFull) ? undefined : keyed[0]);
  if (keyless)
    throw new InputError(
      `${keyless.part.file}: no columns of firms and periods. Name them with --panel FIRM,PERIOD.`,
    );

  const firmCount = Math.max(1, firms.length);
  const indexes = keyed.map((own) => indexOf(own, firmCount, unit));
  const [rowFirms, rowPeriods]: [number[], number[]] = [[], []];
  const rows = new Map<number, number>();
  const places = keyed.map((own) =>
    Int32Array.from({ length: isFull(own) ? own.part.length : 0 }, (_, row) => {
      const [firm, period] = [own.firm?.[row] ?? 0, own.period?.[row] ?? 0];
      const key = keyOf(firm, period, firmCount);
      if (rows.has(key)) return rows.get(key)!;
      if (!Number.isNaN(key)) rows.set(key, rowFirms.length);
      rowFirms.push(firm);
      return rowPeriods.push(period) - 1;
    }),
  );
  const { length } = rowFirms;
  const sources = keyed.map((own, at) => {
    const source = new Int32Array(length).fill(-1);
    places[at]!.forEach((place, row) => (source[place] = row));
    if (isFull(own)) return source;
    return source.map(
      (_, row) =>
        indexes[at]!.get(keyOf(own.firm && rowFirms[row], own.period && rowPeriods[row], firmCount)) ?? -1,
    );
  });

  const periods = Float64Array.from(rowPeriods);
  const period = asFactor({ values: periods, whyMissing: () => 'no period' });
  const { steps, step } = stepsOf(periods, unit);
  const byStep = new Map<number, number>();
  return {
    length,
    firm: keys.includes('firm')
      ? { values: Float64Array.from(rowFirms), levels: firms, whyMissing: () => 'no firm' }
      : undefined,
    period: keys.includes('period')
      ? { ...period, levels: period.levels.map((level) => labelOf(Number(level), unit)) }
      : undefined,
    step,
    sources,
    rowsBefore(lag) {
      if (byStep.size === 0) steps.forEach((at, row) => byStep.set(keyOf(rowFirms[row], at, firmCount), row));
      byStep.delete(NaN);
      return new Int32Array(length).map(
        (_, row) => byStep.get(keyOf(rowFirms[row], steps[row]! - lag, firmCount)) ?? -1,
      );
    },
  };
}
