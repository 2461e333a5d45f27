import { firstFrom } from '../../stats/sorted.js';

/** One firm's or one index's trading days, in order. A day on which it did not trade has no entry. */
export interface Series {
  /** Days since 1970. */
  days: Int32Array;
  /** From the close of the entry before, however long ago that was. NaN for the first, and where it is unknown. */
  returns: Float64Array;
  /** The adjusted close; NaN where the file has no close. */
  prices: Float64Array;
  volumes: Float64Array;
}

/** No market shuts for longer, so a longer gap in an index is missing data. */
export const LONGEST_CLOSURE_DAYS = 14;

/** The return from the close of one entry to that of a later one. */
export function compounded({ returns }: Series, from: number, to: number): number {
  if (to === from + 1) return returns[to]!;
  let growth = 1;
  for (let at = from + 1; at <= to; at++) growth *= 1 + returns[at]!;
  return growth - 1;
}

/** NaN unless the series has a close on both days. */
export function returnBetween(series: Series, fromDay: number, toDay: number): number {
  const [from, to] = [firstFrom(series.days, fromDay), firstFrom(series.days, toDay)];
  return series.days[from] === fromDay && series.days[to] === toDay ? compounded(series, from, to) : NaN;
}

/**
 * The firm's buy-and-hold return less the market's, over the market's trading days `first` to `last`, both included.
 * Day 0 is `day`, or the next trading day. Undefined if either lacks the close before the window or at its end.
 */
export function abnormalReturn(
  firm: Series,
  market: Series,
  day: number,
  [first, last]: readonly [number, number],
): number | undefined {
  const zero = firstFrom(market.days, day);
  const [start, end] = [zero + first - 1, zero + last];
  if (start < 0 || Math.max(zero, end) >= market.days.length || !(day >= market.days[0]!)) return undefined;
  for (let at = Math.max(1, Math.min(zero, start + 1)); at <= Math.max(zero, end); at++)
    if (market.days[at]! - market.days[at - 1]! > LONGEST_CLOSURE_DAYS) return undefined;
  const abnormal =
    returnBetween(firm, market.days[start]!, market.days[end]!) - compounded(market, start, end);
  return Number.isNaN(abnormal) ? undefined : abnormal;
}
