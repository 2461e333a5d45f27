import { counted } from '../../base/counted.js';
import { type Table, tabulate } from '../../report/tables.js';
import type { Coefficient } from '../../stats/least-squares.js';
import type { Fit } from '../regress/fit.js';
import type { PaperTable } from './results.js';

/** Of the news, and not of a control. */
export const isSentiment = (term: string): boolean =>
  /^(l\()?(index|equal|positive|negative)(,|\)|$)/.test(term);

/** Those of the baseline's models that have controls. */
export const mainModels = (baseline: Fit[]): Fit[] => baseline.filter((_, at) => at % 2 === 1);

const sentimentsIn = (fit?: Fit): Coefficient[] =>
  Object.entries(fit?.coefficients ?? {}).flatMap(([term, own]) => (isSentiment(term) ? own : []));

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

/** What the sequence finds, significant or not. */
export function findingsTable(tables: PaperTable[]): Table {
  const { models, uncorrected } = tables[0]!;
  const pairs = mainModels(uncorrected).map((plain, at) => ({ plain, fit: mainModels(models)[at] }));
  return {
    name: 'findings',
    caption: "Crash risk on the year before's index, with controls and firm and year effects",
    ...tabulate(pairs, [
      ['Measure', ({ plain }) => plain.outcome],
      [{ header: 'Estimate', digits: 3 }, ({ fit }) => sentimentsIn(fit)[0]?.estimate],
      [{ header: 'Error', digits: 3 }, ({ fit }) => sentimentsIn(fit)[0]?.se],
      [{ header: 'p', digits: 3 }, ({ fit }) => sentimentsIn(fit)[0]?.p],
      ['N', ({ fit }) => fit?.observations],
      ['At 5%', ({ fit }) => verdictOf(fit)],
      [{ header: 'Uncorrected', digits: 3 }, ({ plain }) => sentimentsIn(plain)[0]?.estimate],
      [{ header: 'Its error', digits: 3 }, ({ plain }) => sentimentsIn(plain)[0]?.se],
    ]),
    notes: [
      'The estimate is corrected by the half-panel jackknife. "Uncorrected" is the paper\'s own estimator, which ' +
        'finds an effect even in news that only reports past returns.',
      ...tallyOf(tables),
      ...tables.flatMap(({ name, skipped, uncorrected }) =>
        skipped === undefined
          ? []
          : `No ${uncorrected.length > 0 ? 'corrected ' : ''}"${name}" table: ${skipped}`,
      ),
    ],
  };
}
