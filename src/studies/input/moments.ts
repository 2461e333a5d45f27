import { quoted } from '../../base/lists.js';
import { isoDate } from '../calendar.js';
import { type ColumnType, textOf } from './collector.js';
import { asDays, splitStamp } from './dates.js';
import { DAY_SECONDS, exchangeZone, type Zone, zoneOf } from './time-zones.js';

/** Dates and time stamps on the exchange's clock. */
export interface Moments {
  /** Days since 1970; NaN for a missing date. */
  days: Float64Array;
  /** Since midnight; NaN where no time of day is known. */
  seconds: Float64Array;
}

export interface TimezoneOption {
  /** The exchange's, such as America/New_York. Stamps that carry a zone need it; others are taken to be in it. */
  timezone?: string;
}

const ISO_STAMP = /^\d{4}-\d\d-\d\d[T ]\d\d:/;
const COMPACT_STAMP = /^((?:19|20)\d{6})[T ]?(\d\d)(\d\d)(\d\d)?(Z|[-+]\d{4})?$/;
/** In seconds, or in milli-, micro- or nanoseconds. */
const UNIX_TIME = /^(\d{9,10})((?:\d{3}){0,3})(\.\d+)?$/;
const CLOCK = /^(\d\d?):([0-5]\d)(?::([0-5]\d|60)([.,]\d+)?)?\s*(?:([ap])\.?m\b\.?)?\s*(.*)$/i;

function dateAndTime(text: string): [date: string, time: string] {
  if (ISO_STAMP.test(text)) return [text.slice(0, 10), text.slice(11)];
  if (text.length <= 10) return [text, ''];
  const [, digits, hour, minute, second = '00', zone = ''] = COMPACT_STAMP.exec(text) ?? [];
  if (digits) return [digits, `${hour}:${minute}:${second}${zone}`];
  const [date, time] = splitStamp(
    text
      .normalize('NFKC')
      .replace(/(\d)[时点](\d\d)分?(?:(\d\d)秒)?$/, (_, h, m, s = '00') => `${h}:${m}:${s}`),
  );
  // Twitter and `date` put the year last.
  const [, clock, year] = /^(.*) (\d{4})$/.exec(time) ?? [];
  return clock ? [`${date} ${year}`, clock] : [date, time];
}

function readClock(time: string): { seconds: number; zone: string } | undefined {
  const found = CLOCK.exec(time);
  if (!found) return undefined;
  const [, hours, minutes, whole = 0, fraction, half, zone] = found;
  if (Number(hours) > (half ? 12 : 23)) return undefined;
  const hour = half ? (Number(hours) % 12) + (half.toLowerCase() === 'p' ? 12 : 0) : Number(hours);
  const second = Math.min(Number(whole), 59) + (fraction ? Number(`.${fraction.slice(1, 4)}`) : 0);
  return { seconds: 3600 * hour + 60 * Number(minutes) + second, zone: zone! };
}

/**
 * A time of exactly 00:00:00, in any zone, is how programs write a date that has no time, so it is read as that
 * date. For a true midnight this errs late; converting it would move whole files of dates to the day before.
 */
export function asMoments(timezone?: string): ColumnType<Moments> {
  const exchange = timezone === undefined ? undefined : exchangeZone(timezone);
  return (context) => {
    const dates = asDays(context);
    const times: number[] = [];
    const zones: (Zone | undefined)[] = [];
    const known = new Map<string, Zone | undefined>();

    function add(text: string, date: string, seconds: number, written: string): void {
      const row = times.length;
      // "ET" is how market news writes the clock of the American exchanges, so it needs no other's.
      const isZoned = written !== '' && seconds > 0 && (exchange !== undefined || written !== 'ET');
      if (isZoned && !known.has(written)) known.set(written, zoneOf(written));
      const zone = isZoned ? known.get(written) : undefined;
      if (isZoned && !zone) {
        const fix = 'Write its offset, as in 2015-07-31 16:05+08:00.';
        throw context.refuse(row, `${quoted(written)} in ${quoted(text)} is not one known time zone. ${fix}`);
      }
      if (isZoned && !exchange) {
        const fix = "Give the exchange's with --timezone, such as America/New_York or Asia/Shanghai.";
        throw context.refuse(row, `the day of ${quoted(text)} depends on the time zone. ${fix}`);
      }
      dates.push(date);
      times.push(seconds);
      zones.push(zone);
    }

    const unixDates = new Map<number, string>();
    return {
      push(cell) {
        const text = textOf(cell);
        const [date, time] = dateAndTime(text);
        const unix = time === '' && UNIX_TIME.exec(text);
        if (unix) {
          const instant = Number(`${unix[1]}.${(unix[2] || (unix[3]?.slice(1) ?? '')).slice(0, 3)}`);
          const day = Math.floor(instant / DAY_SECONDS);
          if (!unixDates.has(day)) unixDates.set(day, isoDate(day));
          return add(text, unixDates.get(day)!, instant % DAY_SECONDS, 'UTC');
        }
        const clock = time === '' ? { seconds: 0, zone: '' } : readClock(time);
        if (clock) return add(text, date, clock.seconds, clock.zone);
        throw context.refuse(times.length, `${quoted(time)} is not a time of day. Write it as 16:05:00.`);
      },
      finish() {
        const days = dates.finish();
        const seconds = new Float64Array(days.length);
        for (let row = 0; row < days.length; row++) {
          let time = times[row]!;
          const zone = zones[row];
          if (zone && !Number.isNaN(days[row])) {
            const written = days[row]! * DAY_SECONDS + time;
            const offset = zone(written - zone(written));
            time += exchange!(written - offset) - offset;
            const daysLater = Math.floor(time / DAY_SECONDS);
            days[row]! += daysLater;
            time -= daysLater * DAY_SECONDS;
          }
          seconds[row] = time > 0 && !Number.isNaN(days[row]) ? time : NaN;
        }
        return { days, seconds };
      },
    };
  };
}

/** 2015-07-31 or 2015-07-31 16:05:00, which reads back as the same moment. */
export function momentText(day: number, seconds: number): string {
  if (Number.isNaN(seconds)) return isoDate(day);
  const stamp = new Date(Math.round((day * DAY_SECONDS + seconds) * 1000)).toISOString();
  return `${stamp.slice(0, 10)} ${stamp.slice(11, stamp.endsWith('.000Z') ? 19 : 23)}`;
}
