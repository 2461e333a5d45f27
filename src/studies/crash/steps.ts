import { periodOf } from '../calendar.js';
import { compounded, type Series } from '../prices/series.js';

/** The market's trading days, cut into the steps that returns are measured over: days or weeks. */
export interface Steps {
  /** Each step's last trading day; NaN for one that stands for a hole in all the data. */
  lastDays: number[];
  /** By day since `firstDay`: its place among the trading days, and its step. -1 for other days. */
  firstDay: number;
  places: Int32Array;
  stepOf: Int32Array;
  /** The most trading days that one step's return may cover. */
  longestSpan: number;
}

interface StepReturns {
  /** By step; NaN where there is none. */
  returns: Float64Array;
  /** By step, the series' last entry in it; -1 for none. */
  entries: Int32Array;
}

/** The market's days, and those that its file lacks although most of the firms then listed traded. */
export function tradingDays(market: Series, firms: Iterable<Series>): number[] {
  const all = [...firms];
  const first = all.reduce((least, { days }) => Math.min(least, days[0]!), market.days[0]!);
  const last = all.reduce((most, { days }) => Math.max(most, days.at(-1)!), market.days.at(-1)!);
  const margins = new Float64Array(last - first + 1);
  for (const { days } of all) {
    for (let day = days[0]!, end = days.at(-1)!; day <= end; day++) margins[day - first]! -= 1;
    for (const day of days) margins[day - first]! += 2;
  }
  for (const day of market.days) margins[day - first] = Infinity;
  return Array.from(margins.keys(), (offset) => first + offset).filter((day) => margins[day - first]! > 0);
}

/** A week with no trading is a holiday, and is passed over. Two or more in a row are missing data. */
export function stepsOf(days: number[], unit: 'day' | 'week'): Steps {
  const firstDay = days[0]!;
  const places = new Int32Array(days.at(-1)! - firstDay + 1).fill(-1);
  const stepOf = places.slice();
  const lastDays: number[] = [];
  days.forEach((day, place) => {
    const weeksOn = place === 0 ? 1 : periodOf(day, 'week') - periodOf(days[place - 1]!, 'week');
    if (weeksOn > 2) lastDays.push(NaN);
    if (unit === 'week' && weeksOn === 0) lastDays.pop();
    stepOf[day - firstDay] = lastDays.push(day) - 1;
    places[day - firstDay] = place;
  });
  // Seven trading days are nearer to one week than to two.
  return { lastDays, firstDay, places, stepOf, longestSpan: unit === 'week' ? 7 : 1 };
}

/**
 * From the last close of each step to the last close of the next. A firm's return after a suspension covers the
 * days that it missed. The market is never suspended, so its missing day is lost unless its levels bridge it.
 */
export function stepReturns(series: Series, steps: Steps, isMarket = false): StepReturns {
  const { lastDays, firstDay, places, stepOf, longestSpan } = steps;
  const entries = new Int32Array(lastDays.length).fill(-1);
  const returns = new Float64Array(lastDays.length).fill(NaN);
  series.days.forEach((day, entry) => {
    const step = stepOf[day - firstDay] ?? -1;
    if (step >= 0) entries[step] = entry;
  });
  for (let step = 1; step < entries.length; step++) {
    const [from, to] = [entries[step - 1]!, entries[step]!];
    if (from < 0 || to < 0) continue;
    const span = places[series.days[to]! - firstDay]! - places[series.days[from]! - firstDay]!;
    const isLost = isMarket && span > to - from && Number.isNaN(series.prices[to]);
    if (span <= longestSpan && !isLost) returns[step] = compounded(series, from, to);
  }
  return { returns, entries };
}
