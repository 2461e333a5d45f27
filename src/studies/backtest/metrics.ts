import { groupBy } from '../../base/group-by.js';
import { mean, variance } from '../../stats/summary.js';
import { isoDate } from '../calendar.js';
import { compounded } from '../prices/series.js';
import { rankCorrelation } from './rank-correlation.js';
import type { Stock } from './signals.js';
import type { Simulation, TradingDay } from './simulate.js';

/** A figure is null where the sample gives none. */
export interface Performance {
  from: string;
  to: string;
  days: number;
  totalReturn: number;
  /** Compounded. */
  annualReturn: number;
  sharpe: number | null;
  /** The largest fall from a peak, as a share of it: 0 or more. */
  maxDrawdown: number;
  /** The share of the closed trades that made money after costs. */
  hitRate: number | null;
  trades: number;
  /** Spearman's correlation of the signals' values with the returns that followed, over all firms and days. */
  informationCoefficient: number | null;
  /** The mean of each day's own, over the days with at least 5 firms. */
  crossSectionalIc: number | null;
  /** The mean value traded in a day, as a share of the capital. */
  turnover: number;
}

export interface CurvePoint {
  date: string;
  return: number;
  /** From 1. */
  equity: number;
  drawdown: number;
}

/** A reading, and the firm's return from the close that it trades at to the one at which it lapses. */
interface Forecast {
  first: number;
  last: number;
  value: number;
  outcome: number;
}

const DAYS_A_YEAR = 252;
const FEWEST_RANKED = 5;

export function forecastsOf({ series, readings }: Stock): Forecast[] {
  return readings.flatMap(({ from, until, value }) => {
    const outcome = from < until && until < series.days.length ? compounded(series, from, until) : NaN;
    return Number.isNaN(outcome)
      ? []
      : { first: series.days[from]!, last: series.days[until]!, value, outcome };
  });
}

export function curveOf(days: TradingDay[]): CurvePoint[] {
  let [equity, peak] = [1, 1];
  return days.map(({ day, change }) => {
    equity *= 1 + change;
    peak = Math.max(peak, equity);
    return { date: isoDate(day), return: change, equity, drawdown: 1 - equity / peak };
  });
}

const coefficientOf = (forecasts: Forecast[]): number | null =>
  rankCorrelation(
    forecasts.map(({ value }) => value),
    forecasts.map(({ outcome }) => outcome),
  );

/** Over the days from `start` and before `end`. A trade or a forecast counts only if it lies wholly within them. */
export function performanceOf(
  simulation: Simulation,
  allForecasts: Forecast[],
  [start, end] = [-Infinity, Infinity],
): Performance | null {
  const days = simulation.days.filter(({ day }) => day >= start && day < end);
  if (days.length === 0) return null;
  const isWithin = ({ first, last }: { first: number; last: number }): boolean =>
    first >= start && last < end;
  const [trades, forecasts] = [simulation.trades.filter(isWithin), allForecasts.filter(isWithin)];
  const curve = curveOf(days);
  const { equity, date: to } = curve.at(-1)!;
  const changes = days.map(({ change }) => change);
  const spread = variance(changes);
  const daily = [...groupBy(forecasts, ({ first }) => first).values()]
    .filter(({ length }) => length >= FEWEST_RANKED)
    .flatMap((sameDay) => coefficientOf(sameDay) ?? []);
  return {
    from: curve[0]!.date,
    to,
    days: days.length,
    totalReturn: equity - 1,
    annualReturn: equity ** (DAYS_A_YEAR / days.length) - 1,
    sharpe: spread > 0 ? mean(changes) * Math.sqrt(DAYS_A_YEAR / spread) : null,
    maxDrawdown: curve.reduce((most, { drawdown }) => Math.max(most, drawdown), 0),
    hitRate: trades.length > 0 ? trades.filter(({ profit }) => profit > 0).length / trades.length : null,
    trades: trades.length,
    informationCoefficient: coefficientOf(forecasts),
    crossSectionalIc: daily.length > 0 ? mean(daily) : null,
    turnover: mean(days.map(({ turnover }) => turnover)),
  };
}
