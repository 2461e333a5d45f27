import { groupBy } from '../../base/group-by.js';
import { firstFrom } from '../../stats/sorted.js';
import { mean, variance } from '../../stats/summary.js';
import { countDropped, type Dropped } from '../dropped.js';
import { LONGEST_CLOSURE_DAYS, type Series } from '../prices/series.js';
import type { Score } from './scores.js';
import type { Strategy } from './settings.js';

/** A firm's scores that can first be traded at one close. */
export interface ScoreReading {
  /** That close, and the one at which it lapses, as places in the firm's series. */
  from: number;
  until: number;
  /** Their mean, or its z-score. */
  value: number;
}

export interface Stock {
  firm: string;
  series: Series;
  /** In order of time. */
  readings: ScoreReading[];
}

/** Equal scores differ from their mean by rounding alone. */
const ROUNDING = 1e-12;

function zScore(recent: number[]): number {
  const [centre, deviation] = [mean(recent), Math.sqrt(variance(recent))];
  return deviation > ROUNDING * Math.abs(centre) ? (recent.at(-1)! - centre) / deviation : 0;
}

export function readingsOf(
  scores: Score[],
  { days }: Series,
  strategy: Strategy,
  dropped: Dropped,
): ScoreReading[] {
  const { signal, window, hold } = strategy;
  const timely = scores.filter(({ known }) => days[firstFrom(days, known)]! - known <= LONGEST_CLOSURE_DAYS);
  const untimely = scores.length - timely.length;
  countDropped(dropped, `scores with no close in the next ${LONGEST_CLOSURE_DAYS} days`, untimely);
  // The values too, so that no sum depends on the order of the rows.
  timely.sort((a, b) => a.known - b.known || a.value - b.value);
  const history: number[] = [];
  return [...groupBy(timely, ({ known }) => firstFrom(days, known))].flatMap(([from, merged]) => {
    const { superseded } = merged.at(-1)!;
    const until =
      hold === undefined && superseded !== undefined ? firstFrom(days, superseded) : from + (hold ?? 1);
    history.push(mean(merged.map(({ value }) => value)));
    if (signal !== 'zscore') return { from, until, value: history.at(-1)! };
    if (history.length >= window) return { from, until, value: zScore(history.slice(-window)) };
    countDropped(dropped, `scores that only fill a z-score's --window of ${window}`, merged.length);
    return [];
  });
}

/** For the values that count on one day: above 0 for long, below 0 for short, and further from 0 for a stronger one. */
export function convictions(values: number[], { signal, threshold, fraction }: Strategy): number[] {
  if (signal !== 'rank') return values.map((value) => (Math.abs(value) > threshold + ROUNDING ? value : 0));
  const sorted = Float64Array.from(values).sort();
  const side = Math.max(1, Math.floor(fraction * values.length + 1e-9));
  const [low, high] = [sorted[side - 1]!, sorted.at(-side)!];
  // Firms tied with the last on a side join it, unless that ties them with the other side too.
  return values.map((value) => (value >= high || value <= low ? value - (low + high) / 2 : 0));
}
