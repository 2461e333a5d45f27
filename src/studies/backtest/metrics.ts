import { groupBy } from '../../base/group-by.js';
import { mean } from '../../stats/summary.js';
import { isoDate } from '../calendar.js';
import { compounded } from '../prices/series.js';
import { rankCorrelation } from './rank-correlation.js';
import { DAYS_A_YEAR, sharpeOf } from './sharpe.js';
import type { Stock } from './signals.js';
import type { Trade, TradingDay } from './simulate.js';

interface ComparedDay extends TradingDay {
  /** The benchmark's return. */
  benchmark: number;
}

export interface Returns {
  totalReturn: number;
  /** Compounded. */
  annualReturn: number;
  sharpe: number | null;
  /** Its standard error. */
  sharpeSe: number | null;
  /** The largest fall from a peak, as a share of it: 0 or more. */
  maxDrawdown: number;
}

/** After costs. A figure is null where the sample gives none. */
export interface Performance extends Returns {
  from: string;
  to: string;
  days: number;
  /** The share of the closed trades that made money after costs. */
  hitRate: number | null;
  trades: number;
  /** Spearman's correlation of the signals' values with the returns that followed, over all firms and days. */
  informationCoefficient: number | null;
  /** The mean of each day's own, over the days with at least 5 firms. */
  crossSectionalIc: number | null;
  /** The mean value traded in a day, as a share of the capital. */
  turnover: number;
  beforeCosts: Returns;
  benchmark: Returns;
}

export interface CurvePoint {
  date: string;
  return: number;
  /** From 1. */
  equity: number;
  drawdown: number;
  /** The equity of the same positions with no costs, and the benchmark's. */
  beforeCosts: number;
  benchmark: number;
}

/** A reading, and the firm's return from the close that it trades at to the one at which it lapses. */
interface Forecast {
  first: number;
  last: number;
  value: number;
  outcome: number;
}

const CURVES = ['change', 'beforeCosts', 'benchmark'] as const;
const FEWEST_RANKED = 5;

export function forecastsOf({ series, readings }: Stock): Forecast[] {
  return readings.flatMap(({ from, until, value }) => {
    const outcome = from < until && until < series.days.length ? compounded(series, from, until) : NaN;
    return Number.isNaN(outcome)
      ? []
      : { first: series.days[from]!, last: series.days[until]!, value, outcome };
  });
}

/** The equity after each change, from 1, and its fall from the last peak. */
function pathOf(changes: number[]): { equity: number; drawdown: number }[] {
  let [equity, peak] = [1, 1];
  return changes.map((change) => {
    equity *= 1 + change;
    peak = Math.max(peak, equity);
    return { equity, drawdown: 1 - equity / peak };
  });
}

export function curveOf(days: ComparedDay[]): CurvePoint[] {
  const [own, beforeCosts, benchmark] = CURVES.map((curve) => pathOf(days.map((day) => day[curve])));
  return days.map(({ day, change }, at) => ({
    date: isoDate(day),
    return: change,
    ...own![at]!,
    beforeCosts: beforeCosts![at]!.equity,
    benchmark: benchmark![at]!.equity,
  }));
}

function returnsOf(changes: number[]): Returns {
  const path = pathOf(changes);
  const { equity } = path.at(-1)!;
  return {
    totalReturn: equity - 1,
    annualReturn: equity ** (DAYS_A_YEAR / changes.length) - 1,
    ...sharpeOf(changes),
    maxDrawdown: path.reduce((most, { drawdown }) => Math.max(most, drawdown), 0),
  };
}

const coefficientOf = (forecasts: Forecast[]): number | null =>
  rankCorrelation(
    forecasts.map(({ value }) => value),
    forecasts.map(({ outcome }) => outcome),
  );

/** Over the days from `start` and before `end`. A trade or a forecast counts only if it lies wholly within them. */
export function performanceOf(
  simulation: { days: ComparedDay[]; trades: Trade[] },
  allForecasts: Forecast[],
  [start, end] = [-Infinity, Infinity],
): Performance | null {
  const days = simulation.days.filter(({ day }) => day >= start && day < end);
  if (days.length === 0) return null;
  const isWithin = ({ first, last }: { first: number; last: number }): boolean =>
    first >= start && last < end;
  const [trades, forecasts] = [simulation.trades.filter(isWithin), allForecasts.filter(isWithin)];
  const [own, beforeCosts, benchmark] = CURVES.map((curve) => returnsOf(days.map((day) => day[curve])));
  const daily = [...groupBy(forecasts, ({ first }) => first).values()]
    .filter(({ length }) => length >= FEWEST_RANKED)
    .flatMap((sameDay) => coefficientOf(sameDay) ?? []);
  return {
    from: isoDate(days[0]!.day),
    to: isoDate(days.at(-1)!.day),
    days: days.length,
    ...own!,
    hitRate: trades.length > 0 ? trades.filter(({ profit }) => profit > 0).length / trades.length : null,
    trades: trades.length,
    informationCoefficient: coefficientOf(forecasts),
    crossSectionalIc: daily.length > 0 ? mean(daily) : null,
    turnover: mean(days.map(({ turnover }) => turnover)),
    beforeCosts: beforeCosts!,
    benchmark: benchmark!,
  };
}
