import { quoted } from '../../base/lists.js';
import { InputError } from '../../errors.js';
import { inputError } from '../../io/table/entry.js';
import { isoDate } from '../calendar.js';
import { countDropped, type Dropped } from '../dropped.js';
import { firmSpellings } from '../input/ids.js';
import type { PricePart } from './part.js';
import type { Series } from './series.js';

interface Row {
  part: PricePart;
  row: number;
  day: number;
}

const LONG_WEEKEND_DAYS = 4;

/** Each firm's rows in each file. A spreadsheet may have made 1 of one part's 000001, so one spelling stands for all. */
function rowsByFirm(
  parts: PricePart[],
  dropped: Dropped,
): Map<string, { part: PricePart; rows: number[] }[]> {
  const firms = new Map<string, { part: PricePart; rows: number[] }[]>();
  const spellings = firmSpellings(
    parts.flatMap((part) => part.firms.levels),
    (firm, fault) =>
      new InputError(`${parts.find((part) => part.firms.levels.includes(firm))!.file}: the firm ${fault}`),
  );
  for (const part of parts) {
    const { codes, levels } = part.firms;
    const lists = levels.map((): number[] => []);
    for (let row = part.firstRow; row < codes.length; row++) {
      if (codes[row]! < 0 || part.dates[row]! < 0) countDropped(dropped, 'price rows with no firm or date');
      else lists[codes[row]!]!.push(row);
    }
    levels.forEach((level, code) => {
      const firm = spellings.get(level)!;
      if (!firms.has(firm)) firms.set(firm, []);
      firms.get(firm)!.push({ part, rows: lists[code]! });
    });
  }
  return firms;
}

function withoutRepeats(firm: string, rows: Row[], dropped: Dropped): Row[] {
  return rows.filter(({ part, row, day }, at) => {
    const before = rows[at - 1];
    if (before?.day !== day) return true;
    for (const column of ['returns', 'prices', 'volumes'] as const) {
      const [first, second] = [before.part[column]?.[before.row] ?? NaN, part[column]?.[row] ?? NaN];
      if (first === second || Object.is(first, second)) continue;
      const other = `${before.part === part ? '' : `${before.part.file}, `}${before.part.placeOf(before.row)}`;
      throw inputError(
        part.file,
        part.placeOf(row),
        `${quoted(firm)} on ${isoDate(day)} is also at ${other}, and the ${column} differ (${second} and ${first}). ` +
          'Keep one row for each firm and day, or name the firms with --column firm=NAME.',
      );
    }
    countDropped(dropped, 'price rows that repeat another');
    return false;
  });
}

function toSeries(rows: Row[], dropped: Dropped): Series {
  const days = new Int32Array(rows.length);
  const column = (): Float64Array => new Float64Array(rows.length);
  const [returns, prices, volumes] = [column(), column(), column()];
  let length = 0;
  for (const { part, row, day } of rows) {
    const price = part.prices?.[row] ?? NaN;
    const volume = part.volumes?.[row] ?? NaN;
    const change = part.returns?.[row] ?? price / (prices[length - 1] ?? NaN) - 1;
    if (Number.isNaN(price) && Number.isNaN(change))
      countDropped(dropped, 'price rows with no price or return');
    // Yahoo carries the last price through a suspension.
    else if (volume === 0 && change === 0) countDropped(dropped, 'price rows with no trading');
    else {
      days[length] = day;
      returns[length] = length === 0 ? NaN : change;
      prices[length] = price;
      volumes[length++] = volume;
    }
  }
  return {
    days: days.subarray(0, length),
    returns: returns.subarray(0, length),
    prices: prices.subarray(0, length),
    volumes: volumes.subarray(0, length),
  };
}

function isSparse(rows: Row[]): boolean {
  const short = rows.filter(({ day }, at) => at > 0 && day - rows[at - 1]!.day <= LONG_WEEKEND_DAYS);
  return rows.length > 3 && short.length < (rows.length - 1) / 4;
}

/** Each firm's series, in the order of their names. `days` gives the day of each code in the parts' dates. */
export function assemble(parts: PricePart[], days: Int32Array, dropped: Dropped): Map<string, Series> {
  const series = new Map<string, Series>();
  const sparseFirms = new Map<PricePart, number>();
  for (const [firm, pieces] of [...rowsByFirm(parts, dropped)].sort(([a], [b]) => (a < b ? -1 : 1))) {
    const { part: first } = pieces[0]!;
    const unlike = pieces.find(({ part }) => part.basis.role !== first.basis.role)?.part;
    if (unlike)
      throw new InputError(
        `${unlike.file}: gives ${quoted(firm)} as ${quoted(unlike.basis.column)}, but ${first.file} as ` +
          `${quoted(first.basis.column)}. Give a firm's files the same columns.`,
      );
    const all: Row[] = [];
    for (const { part, rows } of pieces)
      for (const row of rows) all.push({ part, row, day: days[part.dates[row]!]! });
    all.sort((a, b) => a.day - b.day);
    const rows = withoutRepeats(firm, all, dropped);
    if (isSparse(rows))
      for (const { part } of pieces) sparseFirms.set(part, (sparseFirms.get(part) ?? 0) + 1);
    const own = toSeries(rows, dropped);
    if (own.days.length > 0) series.set(firm, own);
  }
  // One thinly traded firm says nothing about its file.
  for (const [{ file, firms }, count] of sparseFirms)
    if (count > firms.levels.length / 2)
      throw new InputError(`${file}: its dates are weeks or months apart. Give daily prices.`);
  return series;
}

/** The market's series from a column that repeats its return on every firm's row, as CRSP's does. */
export function embeddedMarket(parts: PricePart[], days: Int32Array): Series | undefined {
  const firsts = new Map<number, Row>();
  for (const part of parts) {
    part.marketReturns?.forEach((value, row) => {
      const day = days[part.dates[row]!];
      if (day === undefined || Number.isNaN(value)) return;
      const first = firsts.get(day);
      if (!first) firsts.set(day, { part, row, day });
      else if (first.part.marketReturns![first.row] !== value)
        throw inputError(
          part.file,
          part.placeOf(row),
          `the market's return on ${isoDate(day)} differs from that at ${first.part.file}, ` +
            `${first.part.placeOf(first.row)}. Keep one.`,
        );
    });
  }
  const rows = [...firsts.values()].sort((a, b) => a.day - b.day);
  const asMarket = ({ part, ...row }: Row): Row => ({
    ...row,
    part: { ...part, returns: part.marketReturns, prices: undefined, volumes: undefined },
  });
  return rows.length > 0 ? toSeries(rows.map(asMarket), {}) : undefined;
}
