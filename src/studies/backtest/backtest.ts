import { join } from 'node:path';
import { groupBy } from '../../base/group-by.js';
import { someOf } from '../../base/lists.js';
import { InputError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import { firstDayOf, isoDate, parsePeriod } from '../calendar.js';
import { countDropped, describeDropped, type Dropped } from '../dropped.js';
import { inputName, type TableInput } from '../input/columns.js';
import { DateReader } from '../input/dates.js';
import { type OutOptions, requireFolder, writeRows, writeStudyReport } from '../output.js';
import {
  priceFiles,
  type PriceInput,
  type Prices,
  readSidePrices,
  type SidePriceOptions,
} from '../prices/read.js';
import { benchmarkOf } from './benchmark.js';
import { curveOf, forecastsOf, performanceOf } from './metrics.js';
import type { BacktestResult } from './results.js';
import { readScores, type Score, type TimingOptions } from './scores.js';
import { resolveStrategy, type Strategy } from './settings.js';
import { readingsOf, type Stock } from './signals.js';
import { simulate } from './simulate.js';

export interface BacktestOptions extends Partial<Strategy>, TimingOptions, SidePriceOptions, OutOptions {
  /** By firm, and by date, time stamp or period. `columns` and `sheet` are about this table. */
  scores: TableInput;
  prices: PriceInput;
  /** The first date or period out of sample. By default the last 30% of the days are. */
  outOfSample?: string;
}

const IN_SAMPLE_SHARE = 0.7;

function splitDay(split: string, { dateOrder }: BacktestOptions): number {
  const label = parsePeriod(split);
  if (label) return firstDayOf(label.period, label.frequency);
  const reader = new DateReader(dateOrder);
  const fault = reader.see(split) ?? reader.ambiguity()?.causeAndFix;
  if (fault) throw new InputError(`--out-of-sample: ${fault}`);
  return reader.dayOf(split);
}

/** Every firm with prices, scored or not: which firms will have news must not decide the calendar. */
function stocksOf(
  scores: Map<string, Score[]>,
  prices: Prices,
  strategy: Strategy,
  dropped: Dropped,
  { onEvent }: Observed,
): Stock[] {
  const names = groupBy(scores.keys(), prices.find);
  const scoresOf = (firms: string[] = []): Score[] => firms.flatMap((firm) => scores.get(firm)!);
  const unpriced = names.get(undefined);
  countDropped(dropped, 'scores of firms with no prices', scoresOf(unpriced).length);
  if (unpriced) {
    const message = `No prices for ${someOf(unpriced)}. The firms in ${prices.name} are ${someOf([...prices.firms.keys()])}.`;
    notify(onEvent, message);
  }
  return [...prices.firms].map(([firm, series]) => ({
    firm,
    series,
    readings: readingsOf(scoresOf(names.get(series)), series, strategy, dropped),
  }));
}

/** Trades on the scores. With `out`, writes a report, the positions and the equity curve in that folder. */
export async function studyBacktest(options: BacktestOptions): Promise<BacktestResult> {
  const { out, onEvent } = options;
  const strategy = resolveStrategy(options);
  const chosenSplit = options.outOfSample === undefined ? undefined : splitDay(options.outOfSample, options);
  requireFolder(
    options,
    [options.scores, priceFiles(options.prices), priceFiles(options.market ?? [])],
    ['positions.csv', 'equity.csv'],
  );
  const dropped: Dropped = {};
  const scores = await readScores(options.scores, options, dropped);
  const prices = await readSidePrices(options.prices, options);
  Object.assign(dropped, prices.dropped);

  const stocks = stocksOf(scores, prices, strategy, dropped, options);
  const { days, trades, orders } = simulate(stocks, strategy, dropped);
  if (days.length === 0)
    throw new InputError(
      `${inputName(options.scores)}: no score can be traded. Check that the scores and the prices cover the same ` +
        `firms and dates. ${describeDropped(dropped)}`,
    );
  const dates = new Map(days.map(({ day }) => [day, isoDate(day)]));
  const split = chosenSplit ?? days[Math.floor(IN_SAMPLE_SHARE * days.length)]!.day;
  const benchmark = benchmarkOf(prices, [...dates.keys()], options);
  const simulation = { trades, days: days.map((day, at) => ({ ...day, benchmark: benchmark.changes[at]! })) };
  const forecasts = stocks.flatMap(forecastsOf);
  const result: BacktestResult = {
    strategy,
    firms: stocks.filter(({ readings }) => readings.length > 0).length,
    benchmark: benchmark.kind,
    all: performanceOf(simulation, forecasts)!,
    inSample: performanceOf(simulation, forecasts, [-Infinity, split]),
    outOfSample: performanceOf(simulation, forecasts, [split, Infinity]),
    curve: curveOf(simulation.days),
    positions: orders.map(({ day, firm, weight, stopped }) => ({
      date: dates.get(day)!,
      firm,
      weight,
      reason: stopped ? 'stop-loss' : 'signal',
    })),
    dropped,
  };
  if (orders.length === 0) notify(onEvent, 'No score gave a signal, so nothing was traded.');
  if (days.at(-1)!.change === -1)
    notify(onEvent, `All the capital was lost on ${result.all.to}, so the test ends there.`);
  if (out === undefined) return result;
  const { backtestReport } = await import('./report.js');
  writeRows(join(out, 'positions.csv'), result.positions, ['date', 'firm', 'weight', 'reason']);
  writeRows(join(out, 'equity.csv'), result.curve);
  return { ...result, report: await writeStudyReport(out, backtestReport(result), {}, options) };
}
