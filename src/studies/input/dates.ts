import { quoted } from '../../base/lists.js';
import { gather } from '../../stats/vectors.js';
import { dayFrom } from '../calendar.js';
import { DATE_ORDERS, type DateOrder } from '../choices.js';
import { type ColumnType, isMissing, textOf } from './collector.js';
import { asGroups } from './ids.js';

const MONTHS = 'january february march april may june july august september october november december'.split(
  ' ',
);
const WEEKDAY = /^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+/;

const CLOCK = /\d\d?:\d\d(?::\d\d)?(?:\s*[AaPp]\.?[Mm]\b\.?)?/;
const ZONE = /(?!SAT|OCT|SEPT)(?:[A-Z]{1,3}T|UTC)(?:[-+][\d:]+)?|[-+]\d\d:?\d\d/;
/** As in "6:05 PM ET Tue, 3 March 2020". */
const TIME_FIRST = new RegExp(`^(${CLOCK.source}(?:\\s*(?:${ZONE.source}))?)(?:\\s[-–|·]|,)?\\s+(.*\\d.*)$`);

/** A date as written, and what goes with it: the time of day and its zone, or ''. */
export function splitStamp(text: string): [date: string, time: string] {
  const [, time, date] = TIME_FIRST.exec(text) ?? [];
  if (time) return [date!, time];
  const at = text.search(/(?:(?<=\d)T|,?\s+(?:at\s+)?|(?<=日))\d{1,2}:\d\d/);
  return at < 0 ? [text, ''] : [text.slice(0, at), text.slice(at).replace(/^\D+/, '')];
}

/** Midnight east of Greenwich, as Parquet and JSON store it: in UTC, on the day before. 18:30 is India's. */
const EASTERN_MIDNIGHT = /[T ]((1[1-9]|2[0-3]):00|18:30)(:00(\.0+)?)?\s*(Z|UTC|\+00(:?00)?)$/;

/** The cause and the fix, if a stamp that stands for a day could stand for the next. */
export function zoneFault(stamp: string): string | undefined {
  if (!EASTERN_MIDNIGHT.test(stamp)) return undefined;
  return (
    `${quoted(stamp)} is in UTC, and may be midnight of the next day at the exchange. ` +
    "Write the exchange's own dates: in pandas, tz_convert to its zone, then tz_localize(None)."
  );
}

/** The day that a date is in each order that can read it. A date that shows its own order is the same in all. */
function readings(date: string): Partial<Record<DateOrder, number>> {
  const bare = date
    .normalize('NFKC')
    .toLowerCase()
    .replace(WEEKDAY, '')
    .replace(/(?<=\d)(st|nd|rd|th)\b/, '')
    .replace(/^(\d{4})(\d\d)(\d\d)(\.0)?$/, '$1-$2-$3');
  const parts = bare.match(/\d+|[a-z]+/g) ?? [];
  if (parts.length !== 3) return {};
  const inOrder = (order: string): number | undefined => {
    const [year, month, day] = [...'ymd'].map((part) => parts[order.indexOf(part)]!) as [
      string,
      string,
      string,
    ];
    if (!/^(\d\d){1,2}$/.test(year) || !/^\d\d?$/.test(day)) return undefined;
    const named = month.length >= 3 ? MONTHS.findIndex((name) => name.startsWith(month)) + 1 : Number(month);
    // POSIX's rule for a year of two digits.
    const century = year.length === 4 ? 0 : Number(year) < 69 ? 2000 : 1900;
    return dayFrom(century + Number(year), named, Number(day));
  };
  const namedAt = parts.findIndex((part) => /^[a-z]/.test(part));
  const own = parts[0].length === 4 && namedAt !== 0 ? 'ymd' : ['mdy', 'dmy'][namedAt];
  return Object.fromEntries(DATE_ORDERS.map((order) => [order, inOrder(own ?? order)]));
}

/** Reads a column's dates, all in one order. Every date is shown to it before any is read. */
export class DateReader {
  private orders: readonly DateOrder[];
  private readonly days = new Map<string, Partial<Record<DateOrder, number>>>();

  constructor(private readonly order?: DateOrder) {
    // Years of two digits come first only when the user says so: that would make most short dates ambiguous.
    this.orders = order ? [order] : ['dmy', 'mdy'];
  }

  /** Returns the cause and the fix if the date cannot be read. */
  see(date: string): string | undefined {
    if (this.days.has(date)) return undefined;
    const days = readings(date);
    const fitting = this.orders.filter((order) => days[order] !== undefined);
    if (fitting.length > 0) {
      this.orders = fitting;
      this.days.set(date, days);
      return undefined;
    }
    if (Object.values(days).some((day) => day !== undefined)) {
      const rule = this.order ? '--date-order' : 'the dates above it';
      return `${quoted(date)} is no date in the order ${this.orders.join(' or ')} of ${rule}. Write dates as 2015-07-31.`;
    }
    const hint = /^\d{5}(\.\d+)?$/.test(date) ? ", though it may be a spreadsheet's count of days" : '';
    return `${quoted(date)} is not a date${hint}. Write dates as 2015-07-31.`;
  }

  /** The first date seen that could still be either of two days, with the cause and the fix. */
  ambiguity(): { date: string; causeAndFix: string } | undefined {
    if (this.orders.length === 1) return undefined;
    for (const [date, { dmy, mdy }] of this.days) {
      if (dmy === mdy) continue;
      const causeAndFix = `${quoted(date)} could have the day or the month first. Say which with --date-order dmy or mdy.`;
      return { date, causeAndFix };
    }
    return undefined;
  }

  /** Of a date that it has seen. */
  dayOf(date: string): number {
    return this.days.get(date)![this.orders[0]!]!;
  }
}

/** Days since 1970, with NaN for a missing date. A stamp gives the date that it shows. */
export const asDays: ColumnType<Float64Array> = (context) => {
  const dates = asGroups(context);
  // True times of day fall on the hour now and then, but midnights do throughout.
  let firstFault: string | undefined;
  let mayBeMidnights = true;
  return {
    push(cell) {
      const text = textOf(cell);
      if (mayBeMidnights && !isMissing(text)) {
        const fault = zoneFault(text);
        firstFault ??= fault;
        mayBeMidnights = fault !== undefined;
      }
      dates.push(text.includes(':') ? splitStamp(text)[0] : text);
    },
    finish() {
      const { codes, levels } = dates.finish();
      if (mayBeMidnights && firstFault) throw context.refuse(codes.indexOf(0), firstFault);
      const reader = new DateReader(context.dateOrder);
      levels.forEach((date, code) => {
        const fault = reader.see(date);
        if (fault) throw context.refuse(codes.indexOf(code), fault);
      });
      const unclear = reader.ambiguity();
      if (unclear) throw context.refuse(codes.indexOf(levels.indexOf(unclear.date)), unclear.causeAndFix);
      const days = levels.map((date) => reader.dayOf(date));
      return gather(days, codes);
    },
  };
};
