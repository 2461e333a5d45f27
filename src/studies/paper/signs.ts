import { groupBy } from '../../base/group-by.js';
import type { Table } from '../../report/tables.js';
import type { Coefficient } from '../../stats/least-squares.js';
import { estimateRows, notesOf } from '../regress/tables.js';
import type { PaperTable } from './results.js';
import { equalName, INDICES, MEASURES } from './sequence.js';

export const DIRECTION =
  'Bad news is the size of the negative scores, from 0 to 1, so a positive coefficient means that bad news raises ' +
  "risk. The BERT-DCA paper's negative index is signed, so its coefficients have the opposite sign.";

const SIGNS = [
  ['positive', 'Good news'],
  ['negative', 'Bad news'],
] as const;

/** Whether the term is this column, or a lag of it. */
export const isOf = (term: string, column: string): boolean =>
  term === column || term.startsWith(`l(${column},`);

/** The coefficients of good and of bad news from all the tables that fit each alone. Undefined if none was fitted. */
export function signsTable(tables: PaperTable[], kind: 'models' | 'uncorrected'): Table | undefined {
  const alone = tables.filter(({ timing }) => timing !== undefined);
  const fits = alone.flatMap((table) => table[kind]);
  if (fits.length === 0) return undefined;
  /** For each table, a coefficient for each measure. */
  const across = (own: PaperTable[], sign: 'positive' | 'negative'): (Coefficient | undefined)[] =>
    own.flatMap((table) =>
      MEASURES.map(
        (measure) =>
          table[kind]
            .flatMap(({ outcome, coefficients }) => (outcome === measure ? Object.entries(coefficients) : []))
            .find(([term]) => isOf(term, INDICES[table.weights][sign]))?.[1],
      ),
    );
  const rowsOf = (label: string, coefficients: (Coefficient | undefined)[]): Table['rows'] =>
    estimateRows(label, label, coefficients);
  const asymmetry = tables.filter(({ name }) => ['asymmetry', equalName('asymmetry')].includes(name));
  const groups = [
    ...[...groupBy(alone, ({ timing }) => timing)].map(([timing, own]) =>
      SIGNS.flatMap(([sign, label]) => rowsOf(`${label}, ${timing}`, across(own, sign))),
    ),
    rowsOf('Asymmetry, the year before', across(asymmetry, 'negative')),
  ];
  const measures = MEASURES.map(
    (measure) => fits.find(({ outcome }) => outcome === measure)!.labels[measure]!,
  );
  return {
    name: kind === 'models' ? 'good-and-bad' : 'good-and-bad-uncorrected',
    caption: `Crash risk on good and on bad news: ${kind === 'models' ? 'corrected' : "the paper's estimator, uncorrected"}`,
    columns: ['', ...measures, ...measures.map((name) => `${name}, equal weights`)].map((header) => ({
      header,
    })),
    rows: groups.flat(),
    groupStarts: groups.map((_, at) => groups.slice(0, at).flat().length),
    notes: [
      'Each estimate is from a model of its own, with controls and firm and period effects. Asymmetry is how much ' +
        'more bad news raises risk than good news lowers it. News of the same period may only report its returns.',
      DIRECTION,
      ...notesOf(fits),
    ],
  };
}
