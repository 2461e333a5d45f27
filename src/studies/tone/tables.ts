import { type Field, type Table, tabulate } from '../../report/tables.js';
import type { DocumentTone, ToneResult, Trend } from './results.js';

/** The General Inquirer has 180 categories, which fit only in documents.csv. */
const MOST_CATEGORIES = 8;
const LISTED_DOCUMENTS = 20;
const SHARE = { percent: true, digits: 2 };

export const shownCategories = ({ categories }: ToneResult): string[] => categories.slice(0, MOST_CATEGORIES);

export const titled = (category: string): string =>
  category.replaceAll('_', ' ').replace(/^./, (first) => first.toUpperCase());

export function documentsTable(tone: ToneResult): Table {
  const documents = tone.documents.slice(0, LISTED_DOCUMENTS);
  const all: Field<DocumentTone>[] = [
    ['Document', ({ id }) => id],
    ['Firm', ({ firm }) => firm],
    ['Date', ({ date }) => date],
    ['Words', ({ words }) => words],
    ...shownCategories(tone).map((category): Field<DocumentTone> => [
      { header: titled(category), ...SHARE },
      ({ proportional }) => proportional?.[category],
    ]),
    [{ header: 'Net', ...SHARE, signed: true }, ({ net }) => net],
    [{ header: 'VADER', digits: 3, signed: true }, ({ vader }) => vader?.compound],
    [{ header: 'Model', digits: 3, signed: true }, ({ model }) => model?.score],
    [{ header: 'Return', ...SHARE, signed: true }, ({ abnormalReturn }) => abnormalReturn],
    ['Problem', ({ problem }) => problem],
  ];
  const filled = all.filter(([, cellOf]) =>
    documents.some((document) => (cellOf(document) ?? null) !== null),
  );
  const total = tone.documents.length;
  return {
    name: 'first-documents',
    caption: 'Share of words by category',
    ...tabulate(documents, filled),
    notes:
      total > LISTED_DOCUMENTS
        ? [`The first ${LISTED_DOCUMENTS} of ${total} documents. --out writes them all to documents.csv.`]
        : [],
  };
}

export function topWordsTables(tone: ToneResult): Table[] {
  return shownCategories(tone).map((category, place) => ({
    // A category is the user's text, and may not be fit for a file's name.
    name: `top-words-${/^\w+$/.test(category) ? category : place + 1}`,
    caption: titled(category),
    ...tabulate(tone.topWords[category]!, [
      ['Word', ({ word }) => word],
      ['Count', ({ count }) => count],
      [{ header: 'Share', percent: true }, ({ share }) => share],
      [{ header: 'TF-IDF share', percent: true }, ({ tfidfShare }) => tfidfShare],
      ['Documents', ({ documents }) => documents],
    ]),
  }));
}

export function trendTable(tone: ToneResult, by: 'year' | 'sector'): Table {
  const isOwn = (trend: Trend): boolean => trend[by === 'year' ? 'sector' : 'year'] === null;
  return {
    name: `by-${by}`,
    caption: `Mean share of words by ${by}`,
    ...tabulate(tone.trends.filter(isOwn), [
      [titled(by), (trend) => String(trend[by])],
      ['Documents', ({ documents }) => documents],
      ...shownCategories(tone).map((category): Field<Trend> => [
        { header: titled(category), ...SHARE },
        ({ proportional }) => proportional[category],
      ]),
      [{ header: 'Net', ...SHARE }, ({ net }) => net],
    ]),
  };
}

export function correlationTable({ correlations }: ToneResult): Table {
  return {
    name: 'weightings',
    caption: 'Correlation of the proportional and TF-IDF tones',
    columns: [{ header: 'Category' }, { header: 'Pearson', digits: 3 }],
    rows: Object.entries(correlations).flatMap(([category, value]) =>
      value === null ? [] : [[titled(category), value]],
    ),
  };
}

export function returnsTable({ returns = [] }: ToneResult): Table {
  return {
    name: 'returns',
    caption: 'Buy-and-hold abnormal return over trading days 0 to +3, by quintile of the negative share',
    columns: [
      { header: 'Quintile' },
      { header: 'Documents' },
      ...['Negative', 'Mean return', 'Median return'].map((header) => ({ header, ...SHARE })),
    ],
    rows: returns.map((row) => [row.group, row.documents, row.negative, row.meanReturn, row.medianReturn]),
  };
}
