import { beforeAll, describe, expect, test } from 'vitest';
import { type RegressOptions, studyRegress } from '../../../src/studies/regress/regress.js';
import { askPython } from '../../support/python.js';
import { chainedPanel, cigarettePanel, investmentPanel, petersenPanel, seededPanel } from './panels.js';

/** A folder with Rdatasets' files, to take in place of the seeded panels of the same names. */
const PUBLIC = process.env.TEST_PANELS;

interface Case extends Omit<RegressOptions, 'data' | 'formula' | 'cluster'> {
  table: string;
  formula: string;
  cluster?: string;
  /** The reference's formula and names of coefficients, where they are not ours, and its rows. */
  theirs?: string;
  names?: Record<string, string>;
  query?: string;
  /** For linearmodels. */
  iv?: { outcome: string } & Record<'controls' | 'effects' | 'endogenous' | 'instruments', string[]>;
}

const withErrors = (base: Case, ...clusters: string[]): Case[] =>
  [{}, { vcov: 'robust' as const }, ...clusters.map((cluster) => ({ cluster }))].map((errors) => ({
    ...base,
    ...errors,
  }));

function ivCase(table: string, outcome: string, ...parts: string[]): Case {
  const [controls, effects, endogenous, instruments] = parts.map((part) => part.split(' + ').filter(Boolean));
  const formula = `${outcome} ~ ${parts.slice(0, 3).filter(Boolean).join(' | ')} ~ ${parts[3]}`;
  return { table, formula, iv: { outcome, controls, effects, endogenous, instruments } };
}

const panel = seededPanel(1);
const SEEDED = {
  panel,
  other: seededPanel(2),
  full: panel.filter(({ firm }) => panel.filter((row) => row.firm === firm).length > 1),
  chain: chainedPanel(400),
  scaled: panel.map((row) => ({ ...row, x: row.x * 1e9, w: row.w * 1e-3, y: row.y + 1e4 })),
};
const onPanel = (formula: string, theirs?: string, names?: Case['names']): Case => ({
  table: 'panel',
  formula,
  theirs,
  names,
  cluster: 'firm',
});
const SEEDED_CASES: Case[] = [
  ...[
    'y ~ x + w',
    'y ~ x + patchy | firm',
    'y ~ x + w | firm + year',
    'y ~ x | firm + industry^year + auditor',
  ].flatMap((formula) => withErrors({ table: 'other', formula }, 'firm', 'industry', 'firm + year')),
  ...['y ~ w | e ~ z1', 'y ~ x + patchy | firm + year | e ~ z1 + z2', 'y ~ 1 | firm | e ~ z1 + z2'].flatMap(
    (formula) => withErrors({ table: 'panel', formula }, 'firm'),
  ),
  ivCase('full', 'y', 'w', '', 'e', 'z1 + z2'),
  ivCase('full', 'y', 'x + w', 'firm + year', 'e', 'z1'),
  ivCase('full', 'y', 'x + w', 'firm + year', 'e + g', 'z1 + z2 + z3'),
  ...withErrors({ table: 'chain', formula: 'y ~ x | firm + auditor' }, 'firm'),
  ...withErrors({ table: 'scaled', formula: 'y ~ x + w | firm + year' }, 'firm'),
  onPanel('y ~ x + w - 1'),
  onPanel('y ~ x * w + log(size) + I(x * z1) | firm'),
  onPanel('y ~ x + i(year, ref = 2008) | firm'),
  onPanel('y ~ i(industry, x) | year'),
  onPanel(
    'y ~ x * industry',
    undefined,
    Object.fromEntries(
      [...'BCDE'].flatMap((level) =>
        ['', 'x:'].map((by) => [`${by}industry[T.${level}]`, `${by}industry${level}`]),
      ),
    ),
  ),
  onPanel('y ~ l(x, 0:2) | firm + year', 'y ~ x + lag1 + lag2 | firm + year', {
    lag1: 'l(x, 1)',
    lag2: 'l(x, 2)',
  }),
  onPanel('f(y) ~ d(w) + scale(w) | firm', 'lead ~ change + standard | firm', {
    change: 'd(w, 1)',
    standard: 'scale(w)',
  }),
  onPanel('y ~ w | firm | x ~ loo(x, industry^year)', 'y ~ w | firm | x ~ peers', {
    peers: 'loo(x, industry^year)',
  }),
  {
    ...onPanel('y ~ l(x) | firm', 'y ~ lag1 | firm', { lag1: 'l(x, 1)' }),
    filter: 'year > 2007 & industry != "B"',
    query: 'year > 2007 and industry != "B"',
  },
  { ...onPanel('y ~ x | firm + year'), split: 'size', query: 'size <= size.quantile(0.3)' },
];

const TEXTBOOK = { PetersenCL: petersenPanel(), Grunfeld: investmentPanel(), CigarettesSW: cigarettePanel() };
const TEXTBOOK_CASES: Case[] = [
  ...['y ~ x', 'y ~ x | firm + year'].flatMap((formula) =>
    withErrors({ table: 'PetersenCL', formula }, 'firm', 'year', 'firm + year'),
  ),
  ...['', ' | firm', ' | firm + year'].flatMap((effects) =>
    withErrors({ table: 'Grunfeld', formula: `inv ~ value + capital${effects}` }, 'firm', 'firm + year'),
  ),
  ...['', ' | state + year'].flatMap((effects) =>
    withErrors(
      { table: 'CigarettesSW', formula: `log(packs) ~ log(income)${effects} | price ~ tax + taxs` },
      'state',
    ),
  ),
  ...['', 'state + year'].map((effects) =>
    ivCase('CigarettesSW', 'packs', 'population', effects, 'price', 'tax + taxs'),
  ),
];

/** The difference at each of the reference's numbers: relative, but absolute for chances and for R². */
function differences(ours: unknown, theirs: unknown, names: Case['names'], path = ''): [string, number][] {
  if (theirs === null) return [[path, ours === null ? 0 : NaN]];
  if (typeof theirs === 'number')
    return [[path, Math.abs((ours as number) - theirs) / (/(\.p|r2)$/i.test(path) ? 1 : Math.abs(theirs))]];
  return Object.entries(theirs as object).flatMap(([key, value]) => {
    const name = key === 'Intercept' ? '(Intercept)' : (names?.[key] ?? key);
    return differences((ours as Record<string, unknown>)?.[name], value, names, `${path}.${name}`);
  });
}

function compare(tables: Record<string, string | object[]>, cases: Case[]): void {
  let answers: { coefficients: object }[];
  const largest: Record<string, number> = {};
  beforeAll(() => {
    const asked = cases.map(({ table, formula, theirs, cluster, vcov, query, iv }) => ({
      ...{ table, query, iv, formula: theirs ?? formula },
      vcov: cluster ? { CRV1: cluster } : vcov && 'hetero',
    }));
    answers = askPython('regress.py', { tables, cases: asked });
    return () => PUBLIC && console.log('The largest differences', largest);
  }, 120_000);

  test.for(cases.map((own, at) => [own.table, own.formula, own.cluster ?? own.vcov ?? 'iid', at] as const))(
    '%s: %s, %s',
    async ([table, , , at]) => {
      const [fit] = (await studyRegress({ ...cases[at], data: tables[table] })).models;
      const found = differences(fit, answers[at], cases[at].names);
      expect(found.filter(([, difference]) => !(difference < 1e-6))).toEqual([]);
      if (!cases[at].iv)
        expect(Object.keys(fit.coefficients)).toHaveLength(Object.keys(answers[at].coefficients).length);
      largest[table] = Math.max(largest[table] ?? 0, ...found.map(([, difference]) => difference));
    },
  );
}

describe('seeded panels agree with pyfixest and linearmodels', () => compare(SEEDED, SEEDED_CASES));

describe('textbook panels agree with pyfixest and linearmodels', () => {
  const files = Object.keys(TEXTBOOK).map((table) => [table, `${PUBLIC}/${table}.csv`]);
  compare(PUBLIC ? Object.fromEntries(files) : TEXTBOOK, TEXTBOOK_CASES);
});
