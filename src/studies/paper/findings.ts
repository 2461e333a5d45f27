import { counted } from '../../base/counted.js';
import type { Table } from '../../report/tables.js';
import type { PaperTable } from './results.js';

/** Of the news, and not of a control. */
export const isSentiment = (term: string): boolean =>
  /^(l\()?(index|equal|positive|negative)(,|\)|$)/.test(term);

/** The baseline's models with controls. */
export const mainModels = ([baseline]: PaperTable[]): PaperTable['models'] =>
  baseline!.models.filter((_, at) => at % 2 === 1);

/** What the sequence finds, significant or not. */
export function findingsTable(tables: PaperTable[]): Table {
  const levels = tables
    .flatMap(({ models }) => models)
    .flatMap(({ coefficients }) =>
      Object.entries(coefficients).flatMap(([term, { p }]) => (isSentiment(term) ? p : [])),
    );
  return {
    name: 'findings',
    caption: "Crash risk on the year before's index, with controls and firm and year effects",
    columns: [
      { header: 'Measure' },
      ...['Estimate', 'Error', 'p'].map((header) => ({ header, digits: 3 })),
      { header: 'N' },
      { header: 'At 5%' },
    ],
    rows: mainModels(tables).map(({ outcome, coefficients, observations }) => {
      const [, own] = Object.entries(coefficients).find(([term]) => isSentiment(term)) ?? [];
      if (!own) return [outcome, null, null, null, observations, 'the index is collinear'];
      const verdict =
        own.p < 0.05 ? `better news, ${own.estimate < 0 ? 'less' : 'more'} risk` : 'no effect shown';
      return [outcome, own.estimate, own.se, own.p, observations, verdict];
    }),
    notes: [
      `Over all tables, ${levels.filter((p) => p < 0.05).length} of ${counted(levels.length, 'coefficient')} of sentiment have p < 0.05. ` +
        `With no effect, about ${Math.round(levels.length / 20)} would on average, though the models overlap, so the count varies widely.`,
      ...tables.flatMap(({ name, skipped }) =>
        skipped === undefined ? [] : `No "${name}" table: ${skipped}`,
      ),
    ],
  };
}
