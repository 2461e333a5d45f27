import { amount, type AxisEncoding, colourBy, type Figure } from '../../report/figure.js';
import { COLOURS, INK } from '../../report/theme.js';
import { bestBy } from '../../stats/summary.js';
import type { ModelFit } from './fit.js';
import { heightOf } from './likelihood.js';
import type { Values } from './model.js';
import { MODELS } from './models.js';
import type { Profile } from './profile.js';
import type { DynamicsResult } from './results.js';
import { KINDS } from './series.js';

const WIDE = 640;
const TIME: AxisEncoding = {
  field: 'date',
  type: 'temporal',
  title: null,
  scale: { type: 'utc' },
  axis: { tickCount: 7, format: '%Y-%m-%d', labelOverlap: true, labelSeparation: 12 },
};
const KIND_COLOURS = { negative: COLOURS.vermilion, neutral: COLOURS.grey, positive: COLOURS.blue };
const SEARCH_COLOURS = { local: COLOURS.orange, global: COLOURS.blue, finishing: COLOURS.green };
const SIGHT = 50;
const HEIGHT = 'log-likelihood';

const byKind = (colours: Record<string, string>): ReturnType<typeof colourBy> =>
  colourBy('kind', Object.keys(colours), Object.values(colours));

/** An axis for a field of these points, on the log scale if they span a wide range. */
function spread(points: object[], field: string, title?: string | null): AxisEncoding {
  const values = points.map((point) => (point as Values)[field]!);
  const [least, most] = [bestBy(values, (value) => -value)!, bestBy(values, (value) => value)!];
  const isWide = least > 0 && most > 5 * least;
  return {
    ...amount(field, title),
    scale: { nice: false, padding: 8, ...(isWide ? { type: 'log' } : { zero: false }) },
    axis: { tickCount: 4, grid: false, labelOverlap: 'greedy', labelSeparation: 6, format: ',~r' },
  };
}

/** A lost search would squeeze all the others into a line. */
const isInSight = (logLikelihood: number | null, fit: ModelFit): boolean =>
  logLikelihood !== null && logLikelihood > Math.max(...fit.searches.map(heightOf)) - SIGHT;

export function countsFigure({ series, givenFrequency }: DynamicsResult): Figure {
  const kinds = KINDS.filter((kind) => series.some((point) => typeof point[kind] === 'number'));
  const color = byKind(Object.fromEntries(kinds.map((kind) => [kind, KIND_COLOURS[kind]])));
  // A bar reaches from the end of the period before.
  const before = 2 * Date.parse(series[0]!.date) - Date.parse(series[1]!.date);
  const bars = series.flatMap(({ date, interpolated, ...point }, at) => {
    const from = series[at - 1]?.date ?? new Date(before).toISOString().slice(0, 10);
    let top = 0;
    return kinds.map((kind) => ({
      date: from,
      to: date,
      kind,
      interpolated,
      base: top,
      top: (top += point[kind] ?? 0),
    }));
  });
  const words = {
    data: { values: bars },
    mark: 'rect',
    width: WIDE,
    encoding: {
      ...{
        x: TIME,
        x2: { field: 'to' },
        y: amount('top', `Words in a ${givenFrequency}`),
        y2: { field: 'base' },
        color,
      },
      opacity: { condition: { test: 'datum.interpolated', value: 0.6 }, value: 1 },
    },
  } as const;
  const price = {
    data: { values: series },
    mark: { type: 'line', color: INK.text },
    width: WIDE,
    height: 120,
    encoding: { x: TIME, y: { ...amount('price', 'Share price'), scale: { zero: false } } },
  } as const;
  const hasPrices = series[0]!.price !== undefined;
  const paler = series.some(({ interpolated }) => interpolated) ? ' Paler months are interpolated.' : '';
  return {
    name: 'counts',
    caption: `Words by sentiment${hasPrices ? ', and the share price at the end of each period' : ''}.${paler}`,
    spec: { vconcat: hasPrices ? [words, price] : [words], resolve: { scale: { x: 'shared' } } },
  };
}

export function simulationFigure(
  { series, ahead, sentiment, givenFrequency }: DynamicsResult,
  fit: ModelFit,
): Figure {
  const values = [
    ...fit.simulated.map((one, at) => ({ ...one, date: series[at]!.date, kind: 'simulated' })),
    ...fit.forecast.map((one, at) => ({ ...one, date: ahead[at]!.date, kind: 'forecast' })),
  ];
  const color = byKind({ counts: INK.text, simulated: COLOURS.blue, forecast: COLOURS.orange });
  const y = (field: string): AxisEncoding => amount(field, `Words in a ${givenFrequency}`);
  const counts = series.map((point) => ({ ...point, kind: 'counts' }));
  return {
    name: `${fit.model}-simulations`,
    caption: `The ${sentiment} words, with the median and the middle 95% of ${MODELS[fit.model].title}'s simulations from the start, and of its forecast.`,
    spec: {
      width: WIDE,
      data: { values },
      encoding: { x: TIME, color },
      layer: [
        {
          mark: { type: 'area', opacity: 0.2 },
          encoding: { y: { ...y('low'), stack: null }, y2: { field: 'high' } },
        },
        { mark: 'line', encoding: { y: y('median') } },
        { data: { values: counts }, mark: { type: 'line', strokeWidth: 1 }, encoding: { y: y(sentiment) } },
      ],
    },
  };
}

export function traceFigure(fit: ModelFit): Figure {
  const { model, estimated, searches } = fit;
  const first = searches.filter(({ kind }) => kind !== 'finishing');
  const values = first.flatMap(({ kind, start, trace }, search) =>
    [{ values: start, logLikelihood: null }, ...trace].map((step, iteration) => ({
      ...step.values,
      [HEIGHT]: isInSight(step.logLikelihood, fit) ? step.logLikelihood : null,
      kind,
      search,
      iteration,
    })),
  );
  const color = byKind({ local: SEARCH_COLOURS.local, global: SEARCH_COLOURS.global });
  return {
    name: `${model}-traces`,
    caption: `Each search's mean parameters by iteration, and the perturbed model's log-likelihood where it is within ${SIGHT} of the best.`,
    spec: {
      data: { values },
      columns: 4,
      concat: [HEIGHT, ...estimated].map((name) => ({
        ...{ title: name, width: 160, height: 120 },
        mark: { type: 'line', strokeWidth: 1, opacity: 0.8 },
        encoding: {
          x: amount('iteration', 'Iteration'),
          y: spread(values, name, null),
          color,
          detail: { field: 'search' },
        },
      })),
    },
  };
}

export function pairFigure(fit: ModelFit): Figure {
  const { model, estimated, searches, profiles } = fit;
  const point = (kind: string, found: { values: Values; logLikelihood: number | null }): object[] =>
    isInSight(found.logLikelihood, fit) ? [{ ...found.values, [HEIGHT]: found.logLikelihood, kind }] : [];
  const values = [
    ...profiles.flatMap(({ points }) => points.flatMap((found) => point('profile', found))),
    ...searches.flatMap((found) => point(found.kind, found)),
  ];
  const names = [HEIGHT, ...estimated];
  const color = byKind({ ...SEARCH_COLOURS, ...(profiles.length > 0 && { profile: '#bbbbbb' }) });
  const labelled = (name: string, isOuter: boolean): AxisEncoding =>
    isOuter
      ? spread(values, name)
      : { ...spread(values, name, null), axis: { labels: false, ticks: false, grid: false } };
  return {
    name: `${model}-pairs`,
    caption: `Where the searches ended, if within ${SIGHT} of the best log-likelihood. A slanted line of points is a ridge in the likelihood.`,
    spec: {
      data: { values },
      spacing: 8,
      vconcat: estimated.map((row, at) => ({
        spacing: 8,
        hconcat: names.slice(0, at + 1).map((column, place) => ({
          ...{ width: 115, height: 85, mark: { type: 'point', size: 24 } as const },
          encoding: {
            x: labelled(column, at === estimated.length - 1),
            y: labelled(row, place === 0),
            color,
          },
        })),
      })),
    },
  };
}

export function profileFigure(
  { model }: ModelFit,
  { parameter, points, cutoff, low, high }: Profile,
): Figure {
  const values = points.flatMap(({ value, logLikelihood, se }) =>
    logLikelihood === null
      ? []
      : { value, [HEIGHT]: logLikelihood, top: logLikelihood + (se ?? 0), base: logLikelihood - (se ?? 0) },
  );
  const [x, y] = [spread(values, 'value', parameter), spread(values, HEIGHT, 'Profile log-likelihood')];
  const ends = [low, high].flatMap((value) => (value === null ? [] : { value }));
  const open = [low === null && 'below', high === null && 'above'].filter(Boolean).join(' and ');
  const dashed = { type: 'rule', strokeDash: [4, 3] as number[] } as const;
  return {
    name: `${model}-profile-${parameter}`,
    caption: `The profile of ${parameter}, ± its Monte Carlo error. The 95% interval lies above the level line${open && `, and is open ${open}`}.`,
    spec: {
      data: { values },
      layer: [
        { mark: { type: 'line', point: true }, encoding: { x, y } },
        { mark: 'rule', encoding: { x, y: { ...y, field: 'base' }, y2: { field: 'top' } } },
        { data: { values: [{ [HEIGHT]: cutoff }] }, mark: dashed, encoding: { y } },
        { data: { values: ends }, mark: dashed, encoding: { x } },
      ],
    },
  };
}
