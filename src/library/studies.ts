import * as backtests from '../studies/backtest/backtest.js';
import { FREQUENCIES } from '../studies/calendar.js';
import {
  CRASH_PERIODS,
  DATE_ORDERS,
  LINKS,
  POOLINGS,
  PROCESSES,
  REPEATS,
  ROLES,
  SCORE_KINDS,
  SECTIONS,
  SIDES,
  SIGNALS,
  SIZINGS,
  VCOVS,
} from '../studies/choices.js';
import * as contexts from '../studies/contexts/contexts.js';
import * as crashes from '../studies/crash/crash.js';
import * as dynamics from '../studies/dynamics/dynamics.js';
import type { ChosenColumns } from '../studies/input/roles.js';
import * as aggregating from '../studies/news/aggregate.js';
import * as indices from '../studies/news/news-index.js';
import * as newsScoring from '../studies/news/score-news.js';
import type { PaperConfigInput } from '../studies/paper/config.js';
import * as papers from '../studies/paper/paper.js';
import * as regressions from '../studies/regress/regress.js';
import * as tones from '../studies/tone/tone.js';
import { checked, checkedArguments } from './checked.js';
import {
  callback,
  either,
  flag,
  isPlain,
  listOf,
  number,
  oneOf,
  path,
  recordOf,
  required,
  resultOf,
  type Rule,
  rule,
  text,
  texts,
} from './rules.js';
import {
  encoder,
  knownEntity,
  loading,
  model,
  observed,
  paths,
  runtime,
  signal,
  table,
} from './shared-options.js';

// The library's studies, each with what its options may be. The studies check the numbers' ranges themselves.

function columnsFor(roles: readonly string[]): Rule<ChosenColumns> {
  const isChoice = ([role, name]: [string, unknown]): boolean =>
    name === undefined || (roles.includes(role) && text.accepts(name));
  return rule(
    `the columns' names for any of ${roles.join(', ')}`,
    (value) => isPlain(value) && Object.entries(value).every(isChoice),
  );
}

const oneOrMorePaths = either(path, paths);
const oneOrMoreTexts = either(text, texts);
const prices = either(table, paths);
const period = oneOf(FREQUENCIES);
const values = recordOf(number, 'numbers by name');
const priceColumns = columnsFor(ROLES.prices);

const reading = { ...observed, dateOrder: oneOf(DATE_ORDERS), encoding: text, sheet: either(text, number) };
const study = { ...reading, out: path, overwrite: flag };
const market = { market: prices, marketId: text };
const errors = { cluster: oneOrMoreTexts, vcov: oneOf(VCOVS) };
const scorer = { ...loading, model, lexicon: oneOrMorePaths };
const documents = { ...study, ...scorer, section: oneOf(SECTIONS), metadata: table };
const news = {
  ...reading,
  ...scorer,
  news: required(table),
  columns: columnsFor(ROLES.news),
  header: texts,
  timezone: text,
  aliases: either(path, listOf(knownEntity, '{ name, aliases }')),
  link: oneOf(LINKS),
  score: oneOf(SCORE_KINDS),
  repeats: oneOf(REPEATS),
  dropAnnouncements: flag,
  dropTypes: texts,
  overwrite: flag,
  signal,
};

export const scoreNews = checked(newsScoring.scoreNews, {
  ...news,
  journal: path,
  checkFirms: callback<(firms: string[]) => void>(),
});
export const indexByPeriod = checkedArguments(aggregating.indexByPeriod, {
  sums: {
    ...resultOf<aggregating.FirmDays>('scoreNews', ['firms', 'firm', 'day', 'count']),
    expected: 'the firmDays that scoreNews returns',
  },
  frequency: period,
});
export const studyIndex = checked(indices.studyIndex, { ...news, period, mentions: path, out: path });

export const studyCrash = checked(crashes.studyCrash, {
  ...study,
  ...market,
  prices: required(prices),
  columns: priceColumns,
  period: oneOf(CRASH_PERIODS),
  minReturns: number,
});

export const studyRegress = checked(regressions.studyRegress, {
  ...study,
  ...errors,
  data: required(either(table, listOf(table, 'several of those'))),
  columns: columnsFor(ROLES.panel),
  formula: required(oneOrMoreTexts),
  filter: text,
  jackknife: flag,
  winsorize: number,
  labels: recordOf(text, 'words by column'),
  split: text,
  quantiles: listOf(number, 'numbers', 2),
});

export const studyPaper = checked(papers.studyPaper, {
  ...runtime,
  ...observed,
  config: required(either(path, rule<PaperConfigInput>('an object of settings', isPlain))),
  out: required(path),
  overwrite: flag,
  signal,
});

export const studyBacktest = checked(backtests.studyBacktest, {
  ...study,
  ...market,
  scores: required(table),
  columns: columnsFor(ROLES.scores),
  prices: required(prices),
  priceColumns,
  timezone: text,
  closeTime: text,
  outOfSample: text,
  signal: oneOf(SIGNALS),
  threshold: number,
  window: number,
  fraction: number,
  hold: number,
  sizing: oneOf(SIZINGS),
  maxPosition: number,
  cost: number,
  slippage: number,
  stopLoss: number,
});

export const studyTone = checked(tones.studyTone, {
  ...documents,
  ...market,
  files: required(oneOrMorePaths),
  columns: columnsFor(ROLES.documents),
  prices,
  priceColumns,
  minLetters: number,
  lemmatize: flag,
  vader: flag,
  pool: oneOf(POOLINGS),
  top: number,
  period,
});

export const studyContexts = checked(contexts.studyContexts, {
  ...documents,
  ...errors,
  files: oneOrMorePaths,
  columns: columnsFor([...ROLES.documents, 'document']),
  apply: path,
  reuse: path,
  encoder,
  outcomes: table,
  formula: text,
  k: number,
  minK: number,
  maxK: number,
  references: number,
  sample: number,
  draws: number,
  seed: number,
});

export const studyDynamics = checked(dynamics.studyDynamics, {
  ...study,
  data: required(table),
  columns: columnsFor(ROLES.counts),
  prices,
  priceColumns,
  firm: text,
  sentiment: oneOf(SIDES),
  period,
  interpolate: flag,
  fitInterpolated: flag,
  process: oneOf(PROCESSES),
  fix: values,
  start: values,
  filterOnly: flag,
  profile: either(oneOf([false]), texts),
  forecast: number,
  particles: number,
  replicates: number,
  searches: number,
  searchParticles: number,
  iterations: number,
  stepSize: number,
  cooling: number,
  eulerSteps: number,
  seed: number,
  threads: number,
});
