import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tableCsv, tableText } from '../../../src/report/table-formats.js';
import { mean } from '../../../src/stats/summary.js';
import { writeRows } from '../../../src/studies/output.js';
import { studyRegress, regressionTables } from '../../../src/studies/regress/regress.js';
import { cli, expectFailure } from '../../support/cli.js';
import { scratchFolder } from '../../support/machine.js';
import { seededPanel } from './panels.js';

test('a planted effect is recovered, and a null one is rejected about 5% of the time', async () => {
  const fits = [];
  for (let seed = 0; seed < 400; seed++) {
    const formula = 'y ~ x + w + z1 | firm + year';
    fits.push(
      (await studyRegress({ data: seededPanel(seed, { firms: 40 }), formula, cluster: 'firm' }))
        .coefficients!,
    );
  }
  const rejected = mean(fits.map(({ z1 }) => Number(z1.p < 0.05)));
  const estimate = mean(fits.map(({ x }) => x.estimate));
  if (process.env.TEST_PANELS) console.log({ rejected, estimate });
  // Each bound is about three standard errors of the simulation.
  expect(Math.abs(estimate - 0.5)).toBeLessThan(0.015);
  expect(Math.abs(rejected - 0.05)).toBeLessThan(0.03);
});

test('outcomes, formulas and subsamples are columns of one table', async () => {
  const formula = ['c(y, e) ~ I(x * 1e6) | firm', 'y ~ w | e ~ z1 + z2'];
  const result = await studyRegress({ data: seededPanel(5), formula, split: 'size', vcov: 'robust' });
  expect(result.coefficients).toBeUndefined();
  const [table, firstStages] = regressionTables(result);
  expect(table.columns.map(({ header }) => header.replace(/ [\d.]+$/, ''))).toEqual([
    ...[
      '',
      '(1) y, size ≤',
      '(2) y, size ≥',
      '(3) e, size ≤',
      '(4) e, size ≥',
      '(5) y, size ≤',
      '(6) y, size ≥',
    ],
  ]);
  const text = tableText(table);
  expect(text).toMatch(/^firm fixed effects( +Yes){4}( +No){2}$/m);
  expect(text).toMatch(/^w +-\d\.\d{3}\*{3} +-\d\.\d{3}\*{3}\n +\(0\.\d{3}\) +\(0\.\d{3}\)$/m);
  expect(text).toMatch(/^x × 1000000 +-?\d\.\d\de-\d/m);
  expect(text).toMatch(
    /^Cragg-Donald F +[\d.]+ +[\d.]+\nCritical F( +19\.93){2}\nWeak instruments( +No){2}\nSargan χ²/m,
  );
  expect(tableCsv(table)).toContain(`w (se),,,,,${result.models[4].coefficients.w.se},`);
  expect(text).toMatch(/^High less low: w +-?\d\.\d{3}\**$/m);
  expect(firstStages.rows[0][0].value).toBe('z1');
});

test('the command prints JSON, writes a report, and keeps what is there', async () => {
  const cwd = scratchFolder();
  const name = '<b>"50%_&';
  const rows = seededPanel(6).map(({ firm, year, x, y }) => ({ id: firm, t: year, [name]: x, y }));
  writeRows(join(cwd, 'panel.csv'), rows);
  const formula = `y ~ \`${name}\` + l(y) | id + t`;
  const args = [
    'study',
    'regress',
    '--data',
    'panel.csv',
    '--formula',
    formula,
    '--cluster',
    'id,t',
    ...['--column', 'firm=id', '--column', 'period=t'],
    '--out',
    'out',
  ];
  const { stdout, stderr } = await cli([...args, '--json'], { cwd });
  expect(stderr).toContain('A lag is 1 year.');
  const expected = await studyRegress({
    data: rows,
    formula,
    cluster: ['id', 't'],
    columns: { firm: 'id', period: 't' },
  });
  expect(JSON.parse(stdout).coefficients).toEqual(expected.coefficients);

  const read = (file: string) => readFileSync(join(cwd, 'out', file), 'utf8');
  expect(readdirSync(join(cwd, 'out/figures'))).toEqual(['coefficients.png', 'coefficients.svg']);
  expect(read('tables/regressions.tex')).toContain('50\\%\\_\\&');
  expect(read('tables/regressions.md')).toContain('clustered by id and t');
  for (const file of ['report.html', 'figures/coefficients.svg']) expect(read(file)).not.toContain('<b>"');
  expectFailure(await cli(args, { cwd }), 2, /--overwrite/);
});

test('a negative two-way variance gives no error and no stars, and a note', async () => {
  // Each firm's and each year's residuals sum to zero, so only the part that is subtracted is left.
  const data = [0, 1, 2, 3].map((row) => ({ firm: row >> 1, year: row % 2, y: row % 3 ? 9 : 11 }));
  const result = await studyRegress({ data, formula: 'y ~ 1', cluster: ['firm', 'year'] });
  expect(result.coefficients!['(Intercept)']).toMatchObject({ estimate: 10, se: NaN, p: NaN });
  expect(tableText(regressionTables(result)[0])).toMatch(/10\.000\n +\(–\)[^]*negative two-way variance/);
});

test('tables show words, and CSV keeps the names that a program knows', async () => {
  const result = await studyRegress({
    data: seededPanel(2),
    formula:
      'y ~ l(100 * x) * f(scale(w)) + d(z1) + z2^2 + I(z3 > 0) + loo(x, industry^year) + industry | year',
    labels: { y: 'Risk', '100*x': 'Return, %', w: 'Rating' },
    cluster: 'auditor',
  });
  const [table] = regressionTables(result);
  expect(Object.values(result.labels)).toEqual(
    expect.arrayContaining([
      'Return, % (t−1) × Rating, standardised (t+1)',
      'Change in z1',
      'z2²',
      'z3 > 0',
      "x, others' mean by industry × year",
      'industry = B',
    ]),
  );
  expect(tableText(table)).toMatch(
    /\(1\) Risk.*\nReturn, % \(t−1\) .*\nauditor clusters +7\n.*under 30 clusters/s,
  );
  expect(tableCsv(table)).toContain('"l(100 * x, 1)",');
});

test('instruments are weak if either F is under the critical value', async () => {
  const strengthOf = async (instruments: string, cluster: string) => {
    const result = await studyRegress({
      data: seededPanel(3),
      formula: `y ~ w | firm | e ~ ${instruments}`,
      cluster,
    });
    const isWarned = regressionTables(result)[0].notes.join().includes('are weak');
    return { ...result.iv.strength, craggDonald: result.iv.craggDonald, isWarned };
  };
  expect(await strengthOf('z1', 'firm')).toMatchObject({ critical: 16.38, isWeak: false, isWarned: false });
  expect(await strengthOf('z3', 'firm')).toMatchObject({ isWeak: true, isWarned: true });
  // Two clusters cannot show that two instruments are strong.
  const thin = await strengthOf('z1 + z2', 'I(year > 2009)');
  expect(thin).toMatchObject({ critical: 19.93, isWeak: true });
  expect(thin.craggDonald).toBeGreaterThan(100);
});
