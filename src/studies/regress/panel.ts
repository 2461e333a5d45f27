import { quoted } from '../../base/lists.js';
import { InputError } from '../../errors.js';
import { inputError } from '../../io/table/entry.js';
import { ROLES } from '../choices.js';
import { firmFinder } from '../input/ids.js';
import type { Cells } from './cells.js';
import { inUnit, labelOf, readPeriods, sharedUnit, stepsOf, type Unit } from './periods.js';
import { RowIndex } from './row-index.js';
import { asFactor, firmsIn, type Variable } from './variable.js';

export const KEYS = ROLES.panel;
export type Key = (typeof KEYS)[number];

/** One file's columns, as cells. */
export interface PanelPart {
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
  /** Each row's period, in lags from the first. */
  steps: Float64Array;
  /** For each part, its row at each of the panel's, or -1. */
  sources: Int32Array[];
  /** For each row, that of the same firm so many periods before, or -1. */
  rowsBefore: (lag: number) => Int32Array;
}

/** A part's rows: their firms as places in one list for all parts, and their periods in one unit. */
type Keyed = { part: PanelPart } & Partial<Record<Key, Float64Array>>;

function keyCells(part: PanelPart, key: Key): Cells | undefined {
  const name = part.keys()[key];
  return name === undefined ? undefined : part.cells.get(name);
}

function matchFirms(parts: PanelPart[]): { firms: string[]; codes: (Float64Array | undefined)[] } {
  const firms: string[] = [];
  const codes = parts.map((part) => {
    const ids = keyCells(part, 'firm')?.factor(firmsIn);
    const find = firmFinder(firms);
    const places = ids?.levels.map((firm) => find(firm) ?? firms.push(firm) - 1);
    return ids?.values.map((code) => places![code] ?? NaN);
  });
  return { firms, codes };
}

/** A part without periods has them all as 0. */
const periodsOf = ({ part, period }: Keyed): Float64Array => period ?? new Float64Array(part.length);

/** A repeated firm and period is refused. */
function indexOf(keyed: Keyed, firmCount: number, unit: Unit): RowIndex {
  const { part, firm, period } = keyed;
  const periods = periodsOf(keyed);
  const rows = new RowIndex(firmCount, [periods]);
  for (let row = 0; row < part.length; row++) {
    const earlier = rows.get(firm?.[row] ?? 0, periods[row]!);
    if (earlier >= 0) {
      const cells = Object.values(part.keys()).map(
        (name) => `${name} ${quoted(part.cells.get(name)!.textAt(row))}`,
      );
      const repeated = [firm && 'firm', period && (unit === 'number' ? 'period' : unit)].filter(Boolean);
      throw inputError(
        part.file,
        part.placeOf(row),
        `${cells.join(', ')} repeats the ${repeated.join(' and ')} of ${part.placeOf(earlier)}. ` +
          'Keep one of the rows, or name other columns with --column firm=NAME or period=NAME.',
      );
    }
    rows.set(firm?.[row] ?? 0, periods[row]!, row);
  }
  return rows;
}

/** The firms and periods that any part has, and each part's rows' places among them. */
function unionOf(
  parts: Keyed[],
  firmCount: number,
): Record<Key, Float64Array> & { places: Map<Keyed, Int32Array> } {
  const most = parts.reduce((total, { part }) => total + part.length, 0);
  const [firms, periods] = [new Float64Array(most), new Float64Array(most)];
  const rows = new RowIndex(firmCount, parts.map(periodsOf));
  const places = new Map<Keyed, Int32Array>();
  let length = 0;
  for (const own of parts) {
    const found = new Int32Array(own.part.length);
    for (let row = 0; row < found.length; row++) {
      const firm = own.firm?.[row] ?? 0;
      const period = own.period?.[row] ?? 0;
      if ((found[row] = rows.get(firm, period)) >= 0) continue;
      firms[length] = firm;
      periods[length] = period;
      rows.set(firm, period, (found[row] = length++));
    }
    places.set(own, found);
  }
  return { firm: firms.subarray(0, length), period: periods.subarray(0, length), places };
}

/** For lags, as rows so many `steps` before. */
function lagsOf(firms: Float64Array, steps: Float64Array, firmCount: number): Panel['rowsBefore'] {
  const rows = new RowIndex(firmCount, [steps]);
  for (let row = 0; row < steps.length; row++) rows.set(firms[row]!, steps[row]!, row);
  const known = new Map<number, Int32Array>();
  return (lag) => {
    if (!known.has(lag))
      known.set(
        lag,
        new Int32Array(steps.length).map((_, row) => rows.get(firms[row]!, steps[row]! - lag)),
      );
    return known.get(lag)!;
  };
}

/** A part with only one of the two keys, such as firms' industries, gives its row to all that share that key. */
export function joinParts(parts: PanelPart[]): Panel {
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
      `${keyless.part.file}: no columns of firms and periods. Name them with --column firm=NAME --column period=NAME.`,
    );

  const firmCount = Math.max(1, firms.length);
  const indexes = keyed.map((own) => indexOf(own, firmCount, unit));
  const { firm: rowFirms, period: periods, places } = unionOf(keyed.filter(isFull), firmCount);
  const { length } = rowFirms;
  const sources = keyed.map((own, at) => {
    const source = new Int32Array(length).fill(-1);
    places.get(own)?.forEach((place, row) => (source[place] = row));
    if (isFull(own)) return source;
    return source.map((_, row) =>
      indexes[at]!.get(own.firm ? rowFirms[row]! : 0, own.period ? periods[row]! : 0),
    );
  });

  const period = asFactor({ values: periods, whyMissing: () => 'no period' });
  const { steps, step } = stepsOf(periods, unit);
  return {
    length,
    firm: keys.includes('firm')
      ? { values: rowFirms, levels: firms, isFirms: true, whyMissing: () => 'no firm' }
      : undefined,
    period: keys.includes('period')
      ? { ...period, levels: period.levels.map((level) => labelOf(Number(level), unit)) }
      : undefined,
    step,
    steps,
    sources,
    rowsBefore: lagsOf(rowFirms, steps, firmCount),
  };
}
