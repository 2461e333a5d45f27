// A day is a count of days since 1970-01-01. A period is a whole number too, and the one before it is one less.

export const FREQUENCIES = ['day', 'week', 'month', 'quarter', 'year'] as const;
export type Frequency = (typeof FREQUENCIES)[number];

const DAY_MILLISECONDS = 86_400_000;
const MONTHS_IN = { month: 1, quarter: 3, year: 12 };
/** Weeks start on Monday, and day 0 was a Thursday. */
const THURSDAY = 3;

const dateOf = (day: number): Date => new Date(day * DAY_MILLISECONDS);

/** Undefined if there is no such date. Months count from 1. */
export function dayFrom(year: number, month: number, dayOfMonth: number): number | undefined {
  const day = Date.UTC(year, month - 1, dayOfMonth) / DAY_MILLISECONDS;
  return year >= 1000 && dateOf(day).getUTCMonth() === month - 1 ? day : undefined;
}

export function periodOf(day: number, frequency: Frequency): number {
  if (frequency === 'day') return day;
  if (frequency === 'week') return Math.floor((day + THURSDAY) / 7);
  const date = dateOf(day);
  return Math.floor((date.getUTCFullYear() * 12 + date.getUTCMonth()) / MONTHS_IN[frequency]);
}

export function firstDayOf(period: number, frequency: Frequency): number {
  if (frequency === 'day') return period;
  if (frequency === 'week') return period * 7 - THURSDAY;
  const months = period * MONTHS_IN[frequency];
  return dayFrom(Math.floor(months / 12), (months % 12) + 1, 1)!;
}

export const isoDate = (day: number): string => dateOf(day).toISOString().slice(0, 10);

/** 2015-07-31, 2015-W31, 2015M07, 2015Q3 or 2015. A spreadsheet would turn 2015-07 into a date. */
export function periodLabel(period: number, frequency: Frequency): string {
  const padded = (part: number): string => String(part).padStart(2, '0');
  if (frequency === 'day') return isoDate(period);
  if (frequency === 'year') return String(period);
  if (frequency === 'quarter') return `${Math.floor(period / 4)}Q${(period % 4) + 1}`;
  if (frequency === 'month') return `${Math.floor(period / 12)}M${padded((period % 12) + 1)}`;
  const year = periodOf(firstDayOf(period, 'week') + THURSDAY, 'year');
  return `${year}-W${padded(period - firstWeekOf(year) + 1)}`;
}

/** ISO 8601's week 1 holds 4 January. */
const firstWeekOf = (year: number): number => periodOf(dayFrom(year, 1, 4)!, 'week');

/** Reads the label of a year, quarter, month or week, as we, pandas or Stata write it. */
export function parsePeriod(label: string): { frequency: Frequency; period: number } | undefined {
  const turned = label.replace(/^(q\d)[-\s/]*(\d{4})$/i, '$2$1');
  const [, written, letter, part] =
    /^(\d{4})(?:\.0|(?:[-\s:]*([qmw])|[-/])(\d\d?))?$/i.exec(turned) ?? ([] as undefined[]);
  if (written === undefined) return undefined;
  const year = Number(written);
  if (year < 1000) return undefined;
  if (part === undefined) return { frequency: 'year', period: year };
  const frequency = ({ q: 'quarter', w: 'week' } as const)[letter?.toLowerCase() as 'q' | 'w'] ?? 'month';
  const firstOf = (of: number): number =>
    frequency === 'week' ? firstWeekOf(of) : (of * 12) / MONTHS_IN[frequency];
  const period = firstOf(year) + Number(part) - 1;
  return period >= firstOf(year) && period < firstOf(year + 1) ? { frequency, period } : undefined;
}
