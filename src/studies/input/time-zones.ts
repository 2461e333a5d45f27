import { quoted } from '../../base/lists.js';
import { remembering } from '../../base/remembering.js';
import { attempt, InputError } from '../../errors.js';

export const DAY_SECONDS = 86_400;

/** How many seconds a zone's clocks are ahead of UTC, at a Unix time. */
export type Zone = (instant: number) => number;

/** CST, IST and BST are not here: each is the name of several zones. */
const ABBREVIATIONS: Record<string, string> = {
  Z: '+00',
  UT: '+00',
  EST: '-05',
  EDT: '-04',
  CDT: '-05',
  MST: '-07',
  MDT: '-06',
  PST: '-08',
  PDT: '-07',
  CET: '+01',
  CEST: '+02',
  HKT: '+08',
  SGT: '+08',
  JST: '+09',
  KST: '+09',
  ET: 'America/New_York',
  CT: 'America/Chicago',
  PT: 'America/Los_Angeles',
};

/** Of UTC, GMT+8, +08:00 or -0400, with any name that follows an offset in brackets. */
function offsetOf(text: string): number | undefined {
  const found = /^(?:UTC|GMT)?\s*(?:([-+−])([01]?\d):?([0-5]\d)?(?::\d\d)?\s*(?:[([].*)?)?$/i.exec(text);
  if (!found || text === '') return undefined;
  const [, sign = '+', hours = 0, minutes = 0] = found;
  return (sign === '+' ? 60 : -60) * (60 * Number(hours) + Number(minutes));
}

function namedZone(timeZone: string): Zone | undefined {
  if (!timeZone.includes('/')) return undefined;
  const format = attempt(() => new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' }));
  if (!format) return undefined;
  // Intl takes microseconds to answer, so it is asked once for each day, and more only on a day when clocks change.
  const ask: Zone = remembering((instant) => offsetOf(format.format(instant * 1000).split(' ')[1]!)!);
  return (instant) => {
    const start = Math.floor(instant / DAY_SECONDS) * DAY_SECONDS;
    const offset = ask(start);
    return offset === ask(start + DAY_SECONDS) ? offset : ask(Math.floor(instant / 60) * 60);
  };
}

/** The zone that a time stamp names. */
export function zoneOf(written: string): Zone | undefined {
  const text = ABBREVIATIONS[written.toUpperCase()] ?? written;
  const offset = offsetOf(text);
  return offset === undefined ? namedZone(text.replace(/^\[(.*)\]$/, '$1')) : () => offset;
}

/** An abbreviation is refused: whoever writes EST means New York, whose summer is an hour off it. */
export function exchangeZone(name: string): Zone {
  const zone = name.toUpperCase() in ABBREVIATIONS ? undefined : zoneOf(name);
  if (zone) return zone;
  throw new InputError(
    `--timezone ${quoted(name)}: not a time zone's name. Give one such as America/New_York, Asia/Shanghai or UTC.`,
  );
}
