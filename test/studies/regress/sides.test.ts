import fc from 'fast-check';
import { expect, test } from 'vitest';
import { mean } from '../../../src/stats/summary.js';
import { winsorized } from '../../../src/stats/winsorize.js';
import { studyRegress } from '../../../src/studies/regress/regress.js';
import { askPython } from '../../support/python.js';
import { normalDraws, seededPanel } from './panels.js';

test("the sides' difference is that of pyfixest's interacted model, with and without winsorising", async () => {
  // An indicator that is rarer than the share that is drawn in must survive.
  const rows = seededPanel(7, { firms: 120 }).map((row, at) => ({ ...row, rare: Number(at % 25 === 0) }));
  const cases = [
    { cluster: 'firm', winsorize: 0 },
    { cluster: 'firm', winsorize: 0.05 },
    { cluster: 'auditor', winsorize: 0.01 },
  ];
  const expected = askPython<number[][]>(
    'sides.py',
    cases.map(({ cluster, winsorize }) => ({ rows, vcov: { CRV1: cluster }, winsorize })),
  );
  for (const [at, options] of cases.entries()) {
    const formula = 'y ~ x + w + rare | firm + year';
    const { models } = await studyRegress({ data: rows, formula, split: 'size', ...options });
    const { estimate, se, p } = models[1].differences.x;
    expect([estimate, se, p]).toEqual(expected[at].map((value) => expect.closeTo(value, 8)));
  }
});

test.for([{ jackknife: true }, { vcov: 'robust' }] as const)(
  'its interval covers a planted difference with %j',
  async (options) => {
    const differences = [];
    for (let seed = 0; seed < 200; seed++) {
      const normal = normalDraws('sides', seed);
      const data = Array.from({ length: 60 * 10 }, (_, row) => {
        const [firm, year, x] = [Math.floor(row / 10), 2000 + (row % 10), normal()];
        const side = Number(row % 10 < 5);
        return { firm, year, side, x, y: (0.2 + 0.3 * side) * x + normal() };
      });
      const { models } = await studyRegress({ data, formula: 'y ~ x | firm', split: 'side', ...options });
      differences.push(models[1].differences.x);
    }
    const coverage = mean(differences.map(({ low, high }) => Number(low < 0.3 && high > 0.3)));
    expect(coverage).toBeGreaterThan(0.9);
    expect(coverage).toBeLessThan(0.995);
  },
);

test('winsorising keeps the order and the missing values, and moves at most its share at each end', () => {
  const value = fc.oneof(fc.integer({ min: -50, max: 50 }), fc.constant(NaN));
  fc.assert(
    fc.property(fc.array(value, { maxLength: 80 }), fc.integer({ min: 0, max: 49 }), (all, percent) => {
      const values = Float64Array.from(all).sort();
      const drawn = winsorized(values, percent / 100);
      expect(drawn).toEqual(drawn.toSorted());
      expect(drawn.map((own) => Number(Number.isNaN(own)))).toEqual(
        values.map((own) => Number(Number.isNaN(own))),
      );
      const raised = drawn.filter((own, at) => own > values[at]).length;
      expect(raised).toBeLessThanOrEqual(Math.ceil((all.length * percent) / 100));
    }),
    { seed: 1 },
  );
});

test('a percentage is not taken for a share', async () => {
  await expect(studyRegress({ data: seededPanel(1), formula: 'y ~ x', winsorize: 1 })).rejects.toThrow(
    /--winsorize 1: give a share/,
  );
});
