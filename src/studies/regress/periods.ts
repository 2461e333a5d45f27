import { counted } from '../../base/counted.js';
import { quoted } from '../../base/lists.js';
import { InputError } from '../../errors.js';
import { gather } from '../../stats/vectors.js';
import { type Frequency, parsePeriod, periodLabel, periodOf } from '../calendar.js';
import { collectAll, type ColumnContext } from '../input/collector.js';
import { asDays } from '../input/dates.js';
import { asGroups } from '../input/ids.js';
import type { Cells } from './cells.js';

/** `number` is for periods that are merely numbered. */
export type Unit = Frequency | 'number';

/** A file's column of periods. Without a unit they are dates, as days. */
interface Periods {
  values: Float64Array;
  unit?: Unit;
}

export const labelOf = (period: number, unit: Unit): string =>
  unit === 'number' ? String(period) : periodLabel(period, unit);

/** 201507 and 20153 are labels too: as plain numbers they would leap at each new year. */
const withLetter = (label: string): string =>
  label.replace(/^((?:19|20)\d\d)(\d\d)$/, '$1M$2').replace(/^((?:19|20)\d\d)(\d)$/, '$1Q$2');

function periodsIn(cells: string[], context: ColumnContext): Periods {
  const { codes, levels } = collectAll(asGroups, cells, context);
  const spread = (periods: number[]): Float64Array => gather(periods, codes);
  const labels = levels.map((label) => parsePeriod(withLetter(label)));
  const unit = labels[0]?.frequency;
  const odd = labels.findIndex((label) => label === undefined || label.frequency !== unit);
  if (odd < 0) return { values: spread(labels.map((label) => label!.period)), unit };
  if (levels.every((label) => /^-?\d{1,7}(\.0)?$/.test(label)))
    return { values: spread(levels.map(Number)), unit: 'number' };
  if (unit === undefined && !/^\d{1,7}$/.test(levels[0]!))
    return { values: collectAll(asDays, cells, context) };
  const stray = unit ? odd : levels.findIndex((label) => !/^\d{1,7}$/.test(label));
  throw context.refuse(
    codes.indexOf(stray),
    `${quoted(levels[stray])} is not a period like ${quoted(levels[0])}. Write all periods in one way.`,
  );
}

export function readPeriods(cells: Cells): Periods {
  const { values: periods, places } = cells.distinct(periodsIn);
  return { ...periods, values: gather(periods.values, places) };
}

/** The least number of days between a firm's dates that makes each frequency. */
const LEAST_GAPS: [Frequency, number][] = [
  ['year', 350],
  ['quarter', 80],
  ['month', 26],
  ['week', 6],
];

/** By the lower quartile of the gaps between a firm's dates, which neither holes nor a changed year-end move. */
function frequencyOf(days: Float64Array, firms?: Float64Array): Frequency {
  const apart = 2 ** 24;
  const sorted = days.map((day, row) => day + apart * (firms?.[row] ?? 0)).sort();
  const gaps = sorted
    .map((day, at) => day - sorted[at - 1]!)
    .filter((gap) => gap > 0 && gap < apart / 2)
    .sort();
  const usual = gaps[Math.floor(gaps.length / 4)] ?? 0;
  return LEAST_GAPS.find(([, least]) => usual >= least)?.[0] ?? 'day';
}

/** The unit that the files' periods share. Dates take that of the files with labels, or else show their own. */
export function sharedUnit(files: { file: string; periods: Periods; firms?: Float64Array }[]): Unit {
  const labelled = files.find(({ periods }) => periods.unit !== undefined && periods.unit !== 'number')
    ?.periods.unit;
  const units = files.map(
    ({ periods, firms }) => periods.unit ?? labelled ?? frequencyOf(periods.values, firms),
  );
  const odd = units.findIndex((unit) => unit !== units[0]);
  if (odd < 0) return units[0]!;
  const [first, other] = [0, odd].map((at) => `${files[at]!.file} has periods by ${units[at]}`);
  throw new InputError(`${first}, but ${other}. Bring them to one frequency.`);
}

export function inUnit(periods: Periods, unit: Unit): Float64Array {
  if (periods.unit !== undefined) return periods.values;
  return periods.values.map((day) => (Number.isNaN(day) ? NaN : periodOf(day, unit as Frequency)));
}

const commonDivisor = (a: number, b: number): number => (b === 0 ? a : commonDivisor(b, a % b));

/** Periods counted from the first, so that a lag is one less, and what one step is. */
export function stepsOf(periods: Float64Array, unit: Unit): { steps: Float64Array; step: string } {
  // Day 4 was a Monday.
  const weekday = (day: number): number => (((day - 4) % 7) + 7) % 7;
  const skipsWeekends = unit === 'day' && !periods.some((day) => weekday(day) > 4);
  const counts = skipsWeekends ? periods.map((day) => 5 * Math.floor((day - 4) / 7) + weekday(day)) : periods;
  const known = [...new Set(counts)].filter((count) => !Number.isNaN(count));
  const first = known.reduce((least, count) => Math.min(least, count), Infinity);
  const size = known.reduce((divisor, count) => commonDivisor(divisor, count - first), 0) || 1;
  const name = skipsWeekends ? 'weekday' : unit === 'number' ? 'period' : unit;
  return { steps: counts.map((count) => (count - first) / size), step: counted(size, name) };
}
