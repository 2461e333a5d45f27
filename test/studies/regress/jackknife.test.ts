import { join } from 'node:path';
import { expect, test } from 'vitest';
import { seededRandom, shuffled } from '../../../src/base/random.js';
import { mean } from '../../../src/stats/summary.js';
import { writeRows } from '../../../src/studies/output.js';
import { studyRegress } from '../../../src/studies/regress/regress.js';
import { cli } from '../../support/cli.js';
import { scratchFolder } from '../../support/machine.js';
import { askPython } from '../../support/python.js';
import { normalDraws, seededPanel } from './panels.js';

/** `x` repeats the year before's shock, so it is known before `y` and yet not strictly exogenous. */
function reactingPanel(seed: number, firms: number, yearsOf: (firm: number) => number) {
  const normal = normalDraws('reacting', seed);
  const rows = Array.from({ length: firms }, (_, firm) => {
    const level = normal();
    let shock = normal();
    return Array.from({ length: yearsOf(firm) }, (_, at) => {
      const [x, w] = [shock + level + normal(), normal()];
      shock = normal();
      return { firm: `F${firm}`, year: 2020 - yearsOf(firm) + at, x, w, y: 0.3 * x - w + level + shock };
    });
  });
  return shuffled(rows.flat(), seededRandom(seed));
}

test('agrees with pyfixest and linearmodels, and on a long panel with the published variance', async () => {
  const usual = {
    rows: seededPanel(4),
    terms: ['x', 'w'],
    effects: ['firm', 'year'],
    iv: [],
    cluster: 'firm',
  };
  const cases = [
    { ...usual, rows: reactingPanel(0, 200, () => 30) },
    usual,
    { ...usual, effects: ['firm'], cluster: 'industry' },
    { ...usual, terms: ['w', 'e'], iv: ['z1', 'z2'] },
  ];
  const answers = askPython<Record<string, number[]>[]>('jackknife.py', cases);
  const near = (values: number[]) => values.map((value) => expect.closeTo(value, 8));
  for (const [at, { rows, terms, effects, iv, cluster }] of cases.entries()) {
    const fixed = effects.join(' + ');
    const { coefficients, observations } = await studyRegress({
      data: rows,
      formula: iv.length > 0 ? `y ~ w | ${fixed} | e ~ z1 + z2` : `y ~ x + w | ${fixed}`,
      jackknife: true,
      cluster,
    });
    expect(observations).toBe(answers[at].observations);
    expect(terms.map((term) => coefficients[term].estimate)).toEqual(near(answers[at].estimates));
    expect(terms.map((term) => coefficients[term].se)).toEqual(near(answers[at].errors));
  }
  const [{ shares, errors, published }] = answers;
  expect(shares).toEqual(near([2, -0.5, -0.5]));
  errors.forEach((error, term) => expect(Math.abs(error / published[term] - 1)).toBeLessThan(0.1));
}, 120_000);

test.for([
  ['six years', () => 6],
  ['five years', () => 5],
  ['two to twelve years', (firm: number) => [2, 4, 5, 12][firm % 4]],
] as const)('removes the bias of %s, and its intervals cover', async ([, yearsOf]) => {
  const [plain, corrected] = [[], []];
  for (let seed = 0; seed < 200; seed++) {
    const options = { data: reactingPanel(seed, 100, yearsOf), formula: 'y ~ x + w | firm + year' };
    plain.push((await studyRegress(options)).coefficients.x.estimate);
    corrected.push((await studyRegress({ ...options, jackknife: true })).coefficients.x);
  }
  // Each bound is about three standard errors of the simulation.
  expect(mean(plain)).toBeLessThan(0.25);
  expect(Math.abs(mean(corrected.map(({ estimate }) => estimate)) - 0.3)).toBeLessThan(0.009);
  expect(mean(corrected.map(({ low, high }) => Number(low < 0.3 && high > 0.3)))).toBeGreaterThan(0.9);
});

test('gives no estimate of a term that one half lacks, and leaves the others as they were', async () => {
  const options = { data: reactingPanel(1, 50, () => 6), jackknife: true };
  const absorbed = await studyRegress({ ...options, formula: 'y ~ x | firm + year' });
  const dummies = await studyRegress({ ...options, formula: 'y ~ x + i(year, ref = 2014) | firm' });
  expect(Object.keys(dummies.coefficients)).toEqual(['x']);
  expect(dummies.jackknife.unidentified).toHaveLength(5);
  expect(dummies.coefficients.x.estimate).toBeCloseTo(absorbed.coefficients.x.estimate, 10);
});

test('takes an outcome that varies in one half alone', async () => {
  const data = [0, 0, 2, 3].flatMap((y, year) => ['A', 'B'].map((firm) => ({ firm, year, x: year, y })));
  // The slopes are 1.1 over all four years, 0 over the first two and 1 over the last two.
  const { coefficients } = await studyRegress({ data, formula: 'y ~ x | firm', jackknife: true });
  expect(coefficients.x.estimate).toBeCloseTo(2 * 1.1 - (0 + 1) / 2, 10);
});

test.for([
  [{ formula: 'y ~ x | year' }, /a model with firm effects/],
  [{ vcov: 'robust' }, /Leave --vcov out/],
  [{ cluster: 'year' }, /Cluster by firm too/],
  [{ filter: 'year > 2016' }, /no rows are left.*under 4 periods/],
  [{ formula: 'y ~ I(year > 2016) | firm' }, /earlier half, no regressor varies/],
  [{ data: [{ firm: 'A', x: 1, y: 2 }] }, /needs columns of firms and periods/],
] as const)('refuses %j', async ([options, message]) => {
  const usual = { data: reactingPanel(1, 20, () => 6), formula: 'y ~ x | firm', jackknife: true };
  await expect(studyRegress({ ...usual, ...options })).rejects.toThrow(message);
});

test('the command says which estimator and errors it used', async () => {
  const file = join(scratchFolder(), 'panel.csv');
  writeRows(file, seededPanel(1));
  const { stdout } = await cli([
    'study',
    'regress',
    '--data',
    file,
    '--formula',
    'y ~ l(y) | firm',
    '--jackknife',
  ]);
  expect(stdout).toMatch(/Half-panel jackknife +Yes.*clustered by firm.*under 4 periods/s);
});
