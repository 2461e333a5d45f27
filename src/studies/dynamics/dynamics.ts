import { counted } from '../../base/counted.js';
import { quoted } from '../../base/lists.js';
import { mapValues } from '../../base/map-values.js';
import { InputError } from '../../errors.js';
import type { Observed } from '../../events.js';
import { firstFrom } from '../../stats/sorted.js';
import { sum } from '../../stats/summary.js';
import { firstDayOf, isoDate, periodLabel } from '../calendar.js';
import type { Side } from '../choices.js';
import type { Dropped } from '../dropped.js';
import type { TableInput } from '../input/columns.js';
import { type OutOptions, requireFolder } from '../output.js';
import type { PriceInput, SidePriceOptions } from '../prices/read.js';
import { benchmarksOf } from './benchmarks.js';
import { fitModel, type ModelFit, searchesIn } from './fit.js';
import { heightOf } from './likelihood.js';
import { MODELS } from './models.js';
import { type JobPool, openPool } from './pool.js';
import { type CountOptions, readCounts } from './read.js';
import type { DynamicsPeriod, DynamicsPoint, DynamicsResult } from './results.js';
import { type CountSeries, monthly, MONTHS, requireModest, usable } from './series.js';
import { type FitOptions, plansOf, settingsOf } from './settings.js';

export interface DynamicsOptions
  extends CountOptions, FitOptions, Pick<SidePriceOptions, 'priceColumns'>, OutOptions {
  /** Word counts by date or period. */
  data: TableInput;
  /** Whether a spline makes quarterly or yearly counts monthly; true by default. */
  interpolate?: boolean;
  /** Fit the spline's months as if they had been observed. By default they are only shown. */
  fitInterpolated?: boolean;
  /** Daily prices, to plot with the counts. */
  prices?: PriceInput;
}

/** Above this standard error, a log-likelihood is too rough to compare models by. */
const ROUGH = 1;

const orNull = (value: number): number | null => (Number.isNaN(value) ? null : value);

function periodAt({ first, frequency }: CountSeries, at: number): DynamicsPeriod {
  return {
    period: periodLabel(first + at, frequency),
    date: isoDate(firstDayOf(first + at + 1, frequency) - 1),
  };
}

async function lastCloses(
  input: PriceInput,
  series: CountSeries,
  length: number,
  options: DynamicsOptions,
): Promise<number[]> {
  const { readSidePrices } = await import('../prices/read.js');
  const { firms, find } = await readSidePrices(input, options);
  const { firm, first, frequency } = series;
  const only = firms.size === 1 ? [...firms.values()][0] : undefined;
  const own = firm === undefined ? only : find(firm);
  if (!own) {
    const cause = firm === undefined ? 'it has several firms' : `it has no prices of ${quoted(firm)}`;
    throw new InputError(
      `--prices: ${cause}. The firm of the counts, or --firm, must match a file's name or its firm column.`,
    );
  }
  const closes = Array.from({ length }, (_, at) => {
    const last = firstFrom(own.days, firstDayOf(first + at + 1, frequency)) - 1;
    return own.days[last]! >= firstDayOf(first + at, frequency) ? own.prices[last]! : NaN;
  });
  if (!closes.every(Number.isNaN)) return closes;
  const span = [0, length - 1].map((at) => periodAt(series, at).period).join(' to ');
  throw new InputError(`--prices: no closing price from ${span}. Give prices of those dates.`);
}

function cautionsOn(fit: ModelFit, series: DynamicsPoint[], sentiment: Side): string[] {
  const { title } = MODELS[fit.model];
  const failed = fit.replicates.filter((replicate) => replicate === null).length;
  const point = series[fit.failedAt ?? -1];
  const where =
    point && `at observation ${fit.failedAt! + 1} (${point.period}, a count of ${point[sentiment]})`;
  if (fit.logLikelihood === null)
    return [
      `${title} has no likelihood: every particle failed ${where}, which none of them could give. Try other parameters, or more particles.`,
    ];
  return [
    failed > 0 &&
      `In ${failed} of ${title}'s ${fit.replicates.length} replicates every particle failed, the last ${where}. They count as a likelihood of 0. Use more --particles.`,
    fit.se !== null &&
      fit.se > ROUGH &&
      `${title}'s log-likelihood is rough, and probably too low. Use more --particles.`,
    // Profiles have fewer particles than the likelihood above, and a lucky point narrows the interval.
    ...fit.profiles.map(
      ({ parameter, points, cutoff }) =>
        points.some((one) => heightOf(one) >= cutoff && (one.se ?? Infinity) > ROUGH) &&
        `${title}'s profile of ${parameter} is rough, so its interval is probably too narrow. Use more --search-particles.`,
    ),
    fit.isStillRising &&
      `${title}'s likelihood was still rising, so its estimates and intervals are unsettled. Use more --iterations.`,
  ].filter((caution) => typeof caution === 'string');
}

/** A profile that is drawn again goes beyond the total, so the last step waits for the end. */
function withProgress(pool: JobPool, total: number, { onEvent }: Observed): JobPool {
  let done = 0;
  const show = (shown: number): void =>
    onEvent?.({ type: 'progress', task: 'Fitting', done: shown, total, unit: 'searches' });
  return {
    async run(name, problem, settings) {
      const result = await pool.run(name, problem, settings);
      if (name === 'search' || name === 'profileSide') show(Math.min(++done, total - 1));
      return result;
    },
    async close() {
      if (done > 0) show(total);
      await pool.close();
    },
  };
}

/** Fits partially observed Markov models to one firm's counts of negative or positive words. */
export async function studyDynamics(options: DynamicsOptions): Promise<DynamicsResult> {
  const { sentiment = 'negative', interpolate = true, fitInterpolated = false } = options;
  const [settings, plans] = [settingsOf(options), plansOf(options)];
  requireFolder(options, [options.data, options.prices], ['series.csv']);
  const dropped: Dropped = {};
  const given = usable(await readCounts(options.data, options, dropped), sentiment, dropped);
  const months = interpolate ? MONTHS[given.frequency] : undefined;
  const fitted = months ? monthly(given) : given;
  requireModest(fitted, sentiment);
  const shown = fitted.counts[sentiment]!;
  const closes = options.prices && (await lastCloses(options.prices, fitted, shown.length, options));
  const series = Array.from(shown, (count, at): DynamicsPoint => ({
    ...periodAt(fitted, at),
    ...mapValues(fitted.counts, (column) => orNull(column[at]!)),
    interpolated: at % (months ?? 1) > 0 && !Number.isNaN(count),
    ...(closes && { price: orNull(closes[at]!) }),
  }));

  // A spline's months hold nothing new, so fitting them would count the same evidence several times.
  const counts = shown.map((count, at) => (series[at]!.interpolated && !fitInterpolated ? NaN : count));
  const searches = sum(plans.map((plan) => searchesIn(plan, settings)));
  const pool = withProgress(await openPool(settings.threads), searches, options);
  const models = await Promise.all(
    plans.map((plan) =>
      fitModel({ model: plan.model, counts, sentiment, steps: settings.eulerSteps }, plan, settings, pool),
    ),
  ).finally(() => pool.close());
  const cautions = models.flatMap((fit) => cautionsOn(fit, series, sentiment));
  if (models.every(({ logLikelihood }) => logLikelihood === null))
    throw new InputError(`${given.file}: ${cautions.join(' ')}`);
  const missing = given.counts[sentiment]!.filter(Number.isNaN).length;
  if (missing > 0)
    cautions.push(
      `No count is known for ${counted(missing, given.frequency)}, which the models pass through unobserved.`,
    );
  if (months && fitInterpolated)
    cautions.push(
      `The months between ${given.frequency}s are a spline's, not independent observations, so intervals are too narrow and smooth models are favoured. `,
    );

  const dynamics: DynamicsResult = {
    ...{ firm: given.firm, sentiment, frequency: fitted.frequency, givenFrequency: given.frequency, series },
    observations: counts.filter((count) => !Number.isNaN(count)).length,
    ahead: Array.from({ length: settings.forecast }, (_, at) => periodAt(fitted, counts.length + at)),
    ...{ models, benchmarks: benchmarksOf(counts), cautions, dropped },
  };
  if (options.out === undefined) return dynamics;
  const { writeDynamics } = await import('./report.js');
  return { ...dynamics, report: await writeDynamics(options.out, dynamics, options) };
}
