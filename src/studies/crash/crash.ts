import { groupBy } from '../../base/group-by.js';
import { InputError } from '../../errors.js';
import { variance } from '../../stats/summary.js';
import { gather } from '../../stats/vectors.js';
import { periodLabel, periodOf } from '../calendar.js';
import type { CRASH_PERIODS } from '../choices.js';
import { countDropped, describeDropped, type Dropped } from '../dropped.js';
import { type OutOptions, requireRowsFile, writeRows } from '../output.js';
import {
  type PriceInput,
  type PriceOptions,
  priceFiles,
  type Prices,
  readPrices,
  requireMarket,
} from '../prices/read.js';
import { kvIndex, type Measures, measuresOf, residualsOf, ROUNDING } from './measures.js';
import { stepReturns, type Steps, stepsOf, tradingDays } from './steps.js';

export type CrashPeriod = (typeof CRASH_PERIODS)[number];

interface CrashSettings {
  /** Years, the default, use weekly returns, and quarters daily ones. */
  period?: CrashPeriod;
  /** The fewest returns that a firm needs in a period; 15 by default. */
  minReturns?: number;
}

export interface CrashOptions extends CrashSettings, PriceOptions, OutOptions {
  prices: PriceInput;
}

export interface CrashRow extends Measures {
  firm: string;
  period: string;
  /** Of the calendar's period before; null if the firm has none. */
  crash_lag: number | null;
  ncskew_lag: number | null;
  duvol_lag: number | null;
  kv: number | null;
  /** How many returns the measures rest on: weeks in a year, or days in a quarter. */
  weeks?: number;
  days?: number;
}

export interface CrashResult {
  period: CrashPeriod;
  firms: number;
  /** By firm, then period. */
  rows: CrashRow[];
  dropped: Dropped;
}

const MARKET_SHIFTS = [-2, -1, 0, 1, 2];
/** The market model's six coefficients, and three returns for a skewness. */
const FEWEST_RETURNS = MARKET_SHIFTS.length + 4;

function stepsByPeriod({ lastDays }: Steps, frequency: CrashPeriod): Map<number, number[]> {
  const real = [...lastDays.keys()].filter((step) => !Number.isNaN(lastDays[step]));
  return groupBy(real, (step) => periodOf(lastDays[step]!, frequency));
}

function settingsOf({ period = 'year', minReturns = 15 }: CrashSettings): Required<CrashSettings> {
  if (!(minReturns >= FEWEST_RETURNS))
    throw new InputError(`--min-returns ${minReturns}: the market model needs at least ${FEWEST_RETURNS}.`);
  return { period, minReturns };
}

export function measureCrashRisk(prices: Prices, settings: CrashSettings): CrashResult {
  const { period: frequency, minReturns } = settingsOf(settings);
  const dropped = { ...prices.dropped };
  const market = requireMarket(prices);

  const unit = frequency === 'year' ? 'week' : 'day';
  const calendar = tradingDays(market, prices.firms.values());
  const [steps, daily] = [stepsOf(calendar, unit), stepsOf(calendar, 'day')];
  const [periods, dailyPeriods] = [stepsByPeriod(steps, frequency), stepsByPeriod(daily, frequency)];
  const marketReturns = stepReturns(market, steps, true).returns;
  const hasMarket = steps.lastDays.map((_, step) =>
    MARKET_SHIFTS.every((shift) => Number.isFinite(marketReturns[step + shift])),
  );

  /** The measures, or why there are none. */
  function measure(returns: Float64Array, usable: number[]): Measures | string {
    if (usable.length < minReturns) return `under ${minReturns} ${unit}s`;
    const regressors = MARKET_SHIFTS.map((shift) =>
      gather(
        marketReturns,
        usable.map((step) => step + shift),
      ),
    );
    const residuals = residualsOf(gather(returns, usable), regressors);
    if (variance(residuals) < ROUNDING ** 2) return 'no movement of their own';
    if (residuals.some((residual) => residual <= -1)) return 'a residual of -100% or less';
    return measuresOf(residuals.map(Math.log1p));
  }

  const rows: CrashRow[] = [];
  for (const [firm, series] of prices.firms) {
    const own = stepReturns(series, steps);
    const days = unit === 'day' ? own : stepReturns(series, daily);
    const offCalendar = series.days.length - days.entries.filter((entry) => entry >= 0).length;
    countDropped(dropped, 'closes on days when the market was shut', offCalendar);
    const measured = new Map<number, Measures>();
    for (const [period, all] of periods) {
      const traded = all.filter((step) => own.entries[step]! >= 0);
      if (traded.length === 0) continue;
      const whole = traded.filter((step) => !Number.isNaN(own.returns[step]));
      const usable = whole.filter((step) => hasMarket[step]);
      countDropped(dropped, `firm-${unit}s that come first or after a gap`, traded.length - whole.length);
      countDropped(
        dropped,
        `firm-${unit}s without the market's leads and lags`,
        whole.length - usable.length,
      );
      const measures = measure(own.returns, usable);
      if (typeof measures === 'string') {
        countDropped(dropped, `firm-${frequency}s with ${measures}`);
        continue;
      }
      measured.set(period, measures);
      const before = measured.get(period - 1);
      const inPeriod = dailyPeriods.get(period)!;
      rows.push({
        firm,
        period: periodLabel(period, frequency),
        ...measures,
        crash_lag: before?.crash ?? null,
        ncskew_lag: before?.ncskew ?? null,
        duvol_lag: before?.duvol ?? null,
        kv: kvIndex(
          inPeriod.map((step) => days.returns[step]!),
          inPeriod.map((step) => series.volumes[days.entries[step]!] ?? NaN),
        ),
        [`${unit}s`]: usable.length,
      });
    }
  }
  if (rows.length === 0)
    throw new InputError(
      `${prices.name}: no firm has a ${frequency} that can be measured. That takes ${minReturns} ${unit}s of returns. ` +
        `Check that the prices and the market cover the same dates. ${describeDropped(dropped)}`,
    );

  return { period: frequency, firms: new Set(rows.map(({ firm }) => firm)).size, rows, dropped };
}

/** The measures of crash risk for each firm and period, with their controls and the KV index. */
export async function studyCrash(options: CrashOptions): Promise<CrashResult> {
  const settings = settingsOf(options);
  requireRowsFile(options, [options.prices, options.market ?? []].flatMap(priceFiles));
  const result = measureCrashRisk(await readPrices(options.prices, options), settings);
  if (options.out !== undefined) writeRows(options.out, result.rows);
  return result;
}
