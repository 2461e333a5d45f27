import fc from 'fast-check';
import { expect, test } from 'vitest';
import { InputError } from '../../../src/errors.js';
import { columnsNeeded, fitFormula, type ModelOptions } from '../../../src/studies/regress/fit.js';
import { readFrame } from '../../../src/studies/regress/frame.js';
import { seededPanel } from './panels.js';

const rows = seededPanel(3).map((row) => ({
  ...row,
  ...{ 'Total assets': row.size, 情绪: row.x, listed: row.z1 > 0, one: 1, founded: row.firm.length },
}));
const frame = await readFrame({ data: rows }, Object.keys(rows[0]));
const fit = (formula: string, options?: ModelOptions) => fitFormula(frame, formula, options)[0];
const frameWith = (name: string, values: Float64Array) =>
  readFrame({ data: rows.map((row, at) => ({ ...row, [name]: values[at] })) }, ['x', 'y', 'w', name]);

test.for([
  ['y ~ x*w - w - 1', 'x', 'x:w'],
  ['y ~ 0 + industry', ...[...'ABCDE'].map((level) => `industry${level}`)],
  ['y ~ (x + w):z1 + z1:x + z2 | firm', 'z2', 'x:z1', 'w:z1'],
  ['y ~ x^2 + I(w/size*2) + log(1+size) | firm', 'I(x^2)', 'I(w/size * 2)', 'log(1 + size)'],
  ['y ~ l(x, -1:1) + d(w) | firm', 'f(x, 1)', 'x', 'l(x, 1)', 'd(w, 1)'],
  ['y ~ i(industry, ref = c("A", "C", "D")) + listed | year', 'industry::B', 'industry::E', 'listedTRUE'],
  ['y ~ i(listed, x) + factor(founded) | year', 'listed::false:x', 'listed::true:x', 'factor(founded)3'],
  [
    'y ～ 情绪 ＋ log（`Total assets`） + `Total assets` ｜ firm',
    '情绪',
    'log(`Total assets`)',
    'Total assets',
  ],
])('%s names its coefficients as fixest does', ([formula, ...names]) => {
  expect(Object.keys(fit(formula).coefficients)).toEqual(names);
});

test('arithmetic has the precedence of R', async () => {
  const expected = Float64Array.from(
    rows,
    ({ x, w }) => -(x ** 2) + (w / 2) * 3 - 2 ** -1 * Number(!(x > w) || w > 1),
  );
  const [{ coefficients, r2 }] = fitFormula(
    await frameWith('expected', expected),
    'I(-x^2 + w/2*3 - 2^-1*(!x > w | w > 1)) ~ expected',
  );
  expect([coefficients.expected.estimate, r2]).toEqual([expect.closeTo(1, 12), expect.closeTo(1, 12)]);
});

test.for([
  ['y ~ sw(x, w)', /sw\(\) is not supported/],
  ['y ~ process.exit(1)', /process.exit\(\) is not supported/],
  ['y ~ x | firm[w]', /Varying slopes/],
  ['y ~ .', /\. for all other columns is not supported/],
  ['y ~ x/w', /write I\(x\/w\)/],
  ['y ~ i(year, keep = 2010)', /argument keep is not supported/],
  ['y ~ i(year, ref = 1999)', /no 1999 in year/],
  ['y ~ log(l(x, 1:2))', /several columns/],
  ['y ~ l(x, 0.5)', /whole numbers/],
  ['y ~ l(x, 1:1500)', /limit of 1000 terms/],
  ['y ~ factor(x) * factor(w)', /limit of 1000 columns/],
  ['y ~ Total assets', /backquotes/],
  ['y ~ x +', /ends too soon/],
  ['y ~ sise', /Is it "size"\?/],
  ['y + w ~ x', /c\(a, b\)/],
  ['y ~ x | e ~ z1 | firm', /out of order/],
  ['y ~ e | firm | e ~ z1', /e is endogenous/],
  ['y ~ y + x', /y stands twice/],
  ['industry ~ x', /column "industry": ".*" is not a number/],
  ['one ~ x', /one does not vary/],
  ['founded ~ x | firm', /founded does not vary within the fixed effects/],
  ['y ~ founded | firm', /no regressor varies within the fixed effects: founded/],
  ['y ~ w | firm | e + g ~ z1', /under-identified: 1 instrument for 2 endogenous/],
  ['y ~ w | firm | e ~ founded', /under-identified: 0 instruments .*collinear: founded/],
  ['y ~ w | firm | founded ~ z1', /endogenous founded does not vary/],
  ['y ~ x | firm^year', /no rows are left.*alone in a fixed effect/],
] as const)('%s is refused', ([formula, message]) => {
  expect(() => fit(formula)).toThrow(message);
});

test.for([
  [{ cluster: 'one' }, /one has a single cluster/],
  [{ cluster: ['firm', 'year', 'industry'] }, /one or two ways/],
  [{ cluster: 'firm', vcov: 'iid' }, /not both/],
  [{ filter: 'firm == "F1" & year < 2009' }, /too few rows/],
  [{ filter: 'industry == 1' }, /compares text with a number/],
  [{ filter: 'year > "2010-01-01"' }, /written alike/],
  [{ subsample: { moderator: 'size', side: 'low', quantiles: [30, 70] } }, /between 0 and 1/],
] as [ModelOptions, RegExp][])('%j is refused', ([options, message]) => {
  expect(() => fit('y ~ x + w + z1', options)).toThrow(message);
});

test('collinear columns are left out and named, and the rest is as without them', () => {
  const { collinear, coefficients } = fit(
    'y ~ x + w + I(x - w/3) + founded + I(year - founded) | firm + year',
  );
  expect(collinear).toEqual(['I(x - w/3)', 'founded', 'I(year - founded)']);
  expect(coefficients).toEqual(fit('y ~ x + w | firm + year').coefficients);
});

test('each row is used, or counted under one reason', () => {
  const { dropped, observations } = fit('y ~ log(w) + l(patchy) | firm', {
    filter: 'is.na(patchy) | patchy > -1',
  });
  expect(Object.keys(dropped).sort()).toEqual([
    ...['alone in a fixed effect', 'filtered out', 'for l(patchy, 1), missing patchy'],
    ...['no earlier period for l(patchy, 1)', 'w is not positive in log(w)'],
  ]);
  expect(dropped['filtered out']).toBe(rows.filter(({ patchy }) => patchy !== null && patchy <= -1).length);
  expect(Object.values(dropped).reduce((total, count) => total + count, observations)).toBe(rows.length);
});

test('a moderator that is mostly one value is split on either side of it', async () => {
  const sales = Float64Array.from(rows, ({ z1 }) => Math.trunc(z1));
  const own = await frameWith('sales', sales);
  const sides = (['low', 'high'] as const).flatMap((side) =>
    fitFormula(own, 'y ~ x', { subsample: { moderator: 'sales', side } }),
  );
  expect(sides).toMatchObject([
    { subsample: 'sales < 0', observations: sales.filter((value) => value < 0).length },
    { subsample: 'sales > 0', observations: sales.filter((value) => value > 0).length },
  ]);
});

test('any run of words and signs is fitted, or refused as bad input', () => {
  const word = fc.constantFrom(
    ...'x w year industry listed 0 1 2 "A" TRUE + + - * : ^ | ~ > ! %in% ( ) ) , l( i( I( c( loo( log( scale( ref='.split(
      ' ',
    ),
  );
  fc.assert(
    fc.property(fc.array(word, { maxLength: 6, size: 'max' }), (words) => {
      try {
        columnsNeeded(`y ~ ${words.join(' ')}`);
        expect(fit(`y ~ ${words.join(' ')}`).observations).toBeGreaterThan(0);
      } catch (error) {
        expect(error).toBeInstanceOf(InputError);
      }
    }),
    { seed: 4, numRuns: 3000 },
  );
});
