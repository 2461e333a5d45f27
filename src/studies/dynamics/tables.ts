import { type Field, type Table, type TableCell, tabulate } from '../../report/tables.js';
import type { ModelFit } from './fit.js';
import { MODELS } from './models.js';
import type { Profile } from './profile.js';
import type { DynamicsResult } from './results.js';

const BENCHMARK_TITLES = { independent: 'Independent counts', autoregressive: 'Autoregression' };

const shown = (value: number): string =>
  value.toLocaleString('en-US', {
    maximumSignificantDigits: 3,
    maximumFractionDigits: 0,
    roundingPriority: 'morePrecision',
  });
/** Parameters differ in size by powers of ten. */
const sized = (value: number): TableCell => ({ value, text: shown(value) });

export const fitsOf = ({ models }: DynamicsResult): ModelFit[] =>
  models.filter((fit) => fit.logLikelihood !== null);

export function likelihoodTable({ models, benchmarks, sentiment, observations }: DynamicsResult): Table {
  const row = (
    title: string,
    logLikelihood: number | null,
    se: number | null,
    estimated: number,
  ): TableCell[] => [
    ...[title, logLikelihood, se, estimated],
    logLikelihood === null ? null : 2 * (estimated - logLikelihood),
  ];

  return {
    name: 'likelihoods',
    caption: `Likelihoods of ${observations} counts of ${sentiment} words`,
    columns: [
      { header: 'Model' },
      { header: 'Log-likelihood', digits: 2 },
      { header: 'Monte Carlo s.e.', digits: 2 },
      { header: 'Estimated' },
      { header: 'AIC', digits: 1 },
    ],
    rows: [
      ...models.map((fit) => row(MODELS[fit.model].title, fit.logLikelihood, fit.se, fit.estimated.length)),
      ...benchmarks.map(({ name, logLikelihood, parameters }) =>
        row(BENCHMARK_TITLES[name], logLikelihood, null, Object.keys(parameters).length),
      ),
    ],
    groupStarts: [models.length],
  };
}

const endCell = (end?: number | null): TableCell =>
  end === undefined ? '' : end === null ? 'open' : sized(end);

function openEnds({ parameter, points, low, high }: Profile): string[] {
  const note = (side: string, value: number): string =>
    `The interval of ${parameter} is open ${side}: the counts do not rule out ${shown(value)}, the furthest value tried.`;
  return [
    ...(low === null ? [note('below', points[0]!.value)] : []),
    ...(high === null ? [note('above', points.at(-1)!.value)] : []),
  ];
}

export function parameterTable({ model, parameters, estimated, profiles }: ModelFit): Table {
  const { title, parameters: described } = MODELS[model];
  const profileOf = (name: string): Profile | undefined =>
    profiles.find(({ parameter }) => parameter === name);
  return {
    name: `${model}-parameters`,
    caption: `${title}'s parameters`,
    ...tabulate(Object.keys(described), [
      ['Parameter', (name) => name],
      ['Meaning', (name) => described[name]!.meaning],
      ['Value', (name) => sized(parameters[name]!)],
      ['How', (name) => (estimated.includes(name) ? 'estimated' : 'held')],
      profiles.length > 0 && ['95% from', (name) => endCell(profileOf(name)?.low)],
      profiles.length > 0 && ['to', (name) => endCell(profileOf(name)?.high)],
    ]),
    notes: profiles.flatMap(openEnds),
  };
}

export function searchTable({ model, estimated, searches }: ModelFit): Table {
  return {
    name: `${model}-searches`,
    caption: 'Where each search ended',
    ...tabulate(searches, [
      ['Search', ({ kind }) => kind],
      [{ header: 'Log-likelihood', digits: 2 }, ({ logLikelihood }) => logLikelihood ?? 'failed'],
      [{ header: 's.e.', digits: 2 }, ({ se }) => se],
      ...estimated.map((name): Field<ModelFit['searches'][number]> => [
        name,
        ({ values }) => sized(values[name]!),
      ]),
    ]),
  };
}

export function forecastTable(dynamics: DynamicsResult): Table {
  const fits = fitsOf(dynamics);
  return {
    name: 'forecast',
    caption: `Forecast of the ${dynamics.sentiment} words`,
    columns: [
      { header: 'Period' },
      ...fits.flatMap(({ model }) =>
        ['median', '2.5%', '97.5%'].map((part) => ({ header: `${MODELS[model].title} ${part}` })),
      ),
    ],
    rows: dynamics.ahead.map(({ period }, at) => [
      period,
      ...fits.flatMap(({ forecast }) => [forecast[at]!.median, forecast[at]!.low, forecast[at]!.high]),
    ]),
  };
}

/** What a terminal shows. */
export function mainTables(dynamics: DynamicsResult): Table[] {
  const tables = [
    likelihoodTable(dynamics),
    ...fitsOf(dynamics).map(parameterTable),
    forecastTable(dynamics),
  ];
  return tables.filter(({ rows }) => rows.length > 0);
}
