import { basename } from 'node:path';
import { dayFrom, isoDate } from '../calendar.js';
import { DateReader } from '../input/dates.js';
import { detached } from './detached.js';

/** What is known of a document. Dates are written as 2015-07-31. */
export interface Facts {
  /** The user's name for it, else the ticker, else the CIK. */
  firm?: string;
  /** When it was filed or published. */
  date?: string;
  /** The user's, else the division of the SIC code. */
  sector?: string;
  company?: string;
  /** Without leading zeros. */
  cik?: string;
  ticker?: string;
  form?: string;
  /** The last day of the period that it reports on. */
  periodEnd?: string;
  sic?: string;
}

export const FACT_NAMES = [
  'firm',
  'date',
  'sector',
  'company',
  'cik',
  'ticker',
  'form',
  'periodEnd',
  'sic',
] as const satisfies (keyof Facts)[];

/** Each with the first code after it. */
const SIC_DIVISIONS: [number, string | undefined][] = [
  [100, undefined],
  [1000, 'Agriculture'],
  [1500, 'Mining'],
  [2000, 'Construction'],
  [4000, 'Manufacturing'],
  [5000, 'Transport and utilities'],
  [5200, 'Wholesale trade'],
  [6000, 'Retail trade'],
  [7000, 'Finance'],
  [9000, 'Services'],
  [9900, 'Public administration'],
];

/** Undefined unless it is a date that shows its own order. */
export function filedDate(written: string | undefined): string | undefined {
  const reader = new DateReader();
  return !written || reader.see(written) || reader.ambiguity() ? undefined : isoDate(reader.dayOf(written));
}

/** Of a date among the facts. */
export const dayOf = (date: string): number =>
  dayFrom(...(date.split('-').map(Number) as [number, number, number]))!;

/** From names such as `ko-10-k-2025-02-20.html`, `KO_2025-02-20.txt` and `19940321_10-K_edgar_data_37996_….txt`. */
export function factsInName(file: string): Facts {
  const name = basename(file);
  const form = /(?<![a-z\d])(10(?=-?[kq])|8(?=-?k)|20(?=-?f))-?([kqf])(?![a-z\d])/i.exec(name);
  const date = filedDate(/(?<!\d)(?:19|20)\d\d([-_.]?)\d\d\1\d\d(?!\d)/.exec(name)?.[0]);
  // EDGAR's own names, such as ko-20241231.htm, hold the period and not the filing date.
  const isEdgars = /^[a-z\d]+-(10-?[kq]_?)?\d{8}(x10[kq])?\.htm$/.test(name);
  const ticker =
    /^([a-z]{1,5})[-_ ](?:10-?[kq]|8-?k|20-?f)(?![a-z\d])/i.exec(name) ??
    /^([A-Z]{1,5})[-_ ]\d{4}/.exec(name);
  return {
    ticker: ticker && !/^(form|fy)$/i.test(ticker[1]!) ? ticker[1]!.toUpperCase() : undefined,
    cik: /edgar_data_(\d+)_/.exec(name)?.[1],
    form: form ? `${form[1]}-${form[2]!.toUpperCase()}` : undefined,
    [isEdgars ? 'periodEnd' : 'date']: date,
  };
}

/** Of each fact, the first source that has it wins. */
export function mergeFacts(...sources: (Facts | undefined)[]): Facts {
  const facts: Facts = {};
  for (const name of FACT_NAMES) {
    const value = sources.find((source) => source?.[name])?.[name];
    facts[name] = value && detached(value);
  }
  facts.cik = facts.cik?.replace(/^0+/, '');
  facts.firm ??= facts.ticker ?? facts.cik;
  facts.sector ??= SIC_DIVISIONS.find(([end]) => Number(facts.sic) < end)?.[1];
  return facts;
}

/** Older filings state no ticker. They take the latest that their CIK has, so that a firm has one name. */
export function unifyFirms(documents: Facts[]): void {
  const byDate = documents.toSorted((a, b) => Date.parse(a.date ?? '1900') - Date.parse(b.date ?? '1900'));
  const tickers = new Map(
    byDate.flatMap(({ cik, ticker }) => (cik && ticker ? [[cik, ticker] as const] : [])),
  );
  for (const facts of documents) {
    if (facts.cik && [facts.cik, facts.ticker].includes(facts.firm))
      facts.firm = tickers.get(facts.cik) ?? facts.firm;
  }
}
