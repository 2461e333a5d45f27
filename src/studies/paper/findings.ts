import { counted } from '../../base/counted.js';
import { type Table, type TableCell, tabulate } from '../../report/tables.js';
import type { Coefficient } from '../../stats/least-squares.js';
import { bestBy } from '../../stats/summary.js';
import type { Fit } from '../regress/fit.js';
import type { PaperTable } from './results.js';

/** Of the news, and not of a control. */
export const isSentiment = (term: string): boolean =>
  /^(l\()?(index|equal|(equal_)?(positive|negative))(,|\)|$)/.test(term);

/** Those of the baseline's models that have controls. */
export const mainModels = (baseline: Fit[]): Fit[] => baseline.filter((_, at) => at % 2 === 1);

const sentimentsIn = (fit?: Fit): Coefficient[] =>
  Object.entries(fit?.coefficients ?? {}).flatMap(([term, own]) => (isSentiment(term) ? own : []));

const pCell = (p?: number): TableCell | undefined => (p! < 0.001 ? { value: p!, text: '< 0.001' } : p);

function verdictOf(fit?: Fit): string {
  const [own] = sentimentsIn(fit);
  if (!fit) return 'cannot tell';
  if (!own) return 'the index is collinear';
  if (Number.isNaN(own.p)) return 'cannot tell';
  return own.p < 0.05 ? `better news, ${own.estimate < 0 ? 'less' : 'more'} risk` : 'no effect shown';
}

function tallyOf(tables: PaperTable[]): string[] {
  const all = tables.flatMap(({ models, isSamePeriod }) =>
    isSamePeriod ? [] : models.flatMap(sentimentsIn),
  );
  if (all.length === 0) return [];
  return [
    `Over all tables of earlier news, ${all.filter(({ p }) => p < 0.05).length} of ${counted(all.length, 'corrected coefficient')} of sentiment have p < 0.05. ` +
      `With no effect, about ${Math.round(all.length / 20)} would on average, though the models overlap, so the count varies widely.`,
  ];
}

function weaknessOf(tables: PaperTable[]): string[] {
  const { models = [], uncorrected = [] } = tables.find(({ name }) => name === 'instruments') ?? {};
  const strengths = (models.length > 0 ? models : uncorrected).map(({ iv }) => iv!.strength);
  const weakest = bestBy(strengths, ({ statistic, critical }) => critical - statistic);
  if (!weakest) return [];
  const { statistic, critical, isWeak } = weakest;
  return [
    `The instruments are ${isWeak ? 'weak, so their table is no evidence' : 'not weak'}: ` +
      `the lowest F is ${statistic.toFixed(2)}, against a critical value of ${critical}.`,
  ];
}

/** What the sequence finds, significant or not. */
export function findingsTable(tables: PaperTable[]): Table {
  const { models, uncorrected } = tables[0]!;
  const pairs = mainModels(uncorrected).map((plain, at) => ({ plain, fit: mainModels(models)[at] }));
  return {
    name: 'findings',
    caption: "Crash risk on the year before's sentiment, with controls and firm and year effects",
    ...tabulate(pairs, [
      ['Measure', ({ plain }) => ({ value: plain.outcome, text: plain.labels[plain.outcome] })],
      [{ header: 'Estimate', digits: 3 }, ({ fit }) => sentimentsIn(fit)[0]?.estimate],
      [{ header: 'Error', digits: 3 }, ({ fit }) => sentimentsIn(fit)[0]?.se],
      [{ header: 'p', digits: 3 }, ({ fit }) => pCell(sentimentsIn(fit)[0]?.p)],
      ['N', ({ fit }) => fit?.observations],
      ['At 5%', ({ fit }) => verdictOf(fit)],
      [{ header: 'Uncorrected', digits: 3 }, ({ plain }) => sentimentsIn(plain)[0]?.estimate],
      [{ header: 'Its error', digits: 3 }, ({ plain }) => sentimentsIn(plain)[0]?.se],
    ]),
    notes: [
      'The estimate is corrected by the half-panel jackknife. "Uncorrected" is the paper\'s own estimator, which ' +
        'finds an effect even in news that only reports past returns.',
      ...tallyOf(tables),
      ...weaknessOf(tables),
      // Equal weights use the same rows, so their tables lack what the others lack.
      ...tables.flatMap(({ name, skipped, uncorrected, weights }) =>
        skipped === undefined || weights === 'days'
          ? []
          : `No ${uncorrected.length > 0 ? 'corrected ' : ''}"${name}" table: ${skipped}`,
      ),
    ],
  };
}
