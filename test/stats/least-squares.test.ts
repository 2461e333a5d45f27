import fc from 'fast-check';
import { expect, test } from 'vitest';
import { absorber } from '../../src/stats/absorb.js';
import { groupsOf, groupSums } from '../../src/stats/groups.js';
import { fitLeastSquares, type NamedColumn } from '../../src/stats/least-squares.js';
import { singletons } from '../../src/studies/regress/singletons.js';
import { chainedPanel, normalDraws } from '../studies/regress/panels.js';

const column = (name: string, values: ArrayLike<number>): NamedColumn => ({
  name,
  values: Float64Array.from(values),
});
const groups = (keys: number[]) => groupsOf(Int32Array.from(keys));
const draws = (name: string, length: number) => column(name, Array.from({ length }, normalDraws(name)));
const threeWays = fc.array(fc.tuple(fc.nat(9), fc.nat(5), fc.nat(12)), { minLength: 1, maxLength: 60 });
const effectsOf = (rows: number[][]) => [0, 1, 2].map((way) => groups(rows.map((row) => row[way])));

test('absorbing leaves nothing in any group, and takes only what the dummies span', () => {
  fc.assert(
    fc.property(threeWays, (rows) => {
      const effects = effectsOf(rows);
      const absorb = absorber(effects);
      const { values } = draws('x', rows.length);
      const residuals = absorb(values);
      for (const effect of effects)
        for (const total of groupSums(residuals, effect)) expect(total).toBeCloseTo(0, 9);
      const shifted = absorb(values.map((value, row) => value + 1e6 * (rows[row][1] ** 2 - rows[row][2])));
      shifted.forEach((value, row) => expect(value).toBeCloseTo(residuals[row], 6));
    }),
    { seed: 1 },
  );
});

test('singletons are those that repeated passes would find', () => {
  fc.assert(
    fc.property(threeWays, (rows) => {
      let kept = rows;
      for (let pass = 0; pass < rows.length; pass++)
        kept = kept.filter((row) =>
          row.every((key, way) => kept.some((other) => other !== row && other[way] === key)),
        );
      expect([...singletons(effectsOf(rows), rows.length)]).toEqual(
        rows.map((row) => Number(!kept.includes(row))),
      );
    }),
    { seed: 2, numRuns: 50 },
  );
});

test('absorbing says when it has not converged', () => {
  const rows = chainedPanel(100);
  const absorb = absorber(
    [groups(rows.map(({ firm }) => firm)), groups(rows.map(({ auditor }) => auditor))],
    10,
  );
  expect(() => absorb(Float64Array.from(rows, ({ x }) => x))).toThrow(/did not converge in 10 steps/);
});

test("a column's units and origin change neither its t nor what is collinear", () => {
  const [y, x, w] = ['y', 'x', 'w'].map((name) => draws(name, 120));
  const ways = [7, 11].map((count) => groups(Array.from(y.values, (_, row) => row % count)));
  const units = fc.tuple(fc.integer({ min: -30, max: 30 }), fc.constantFrom(0, 1e3, 1e7));
  fc.assert(
    fc.property(units, units, fc.constantFrom(0, 1, 2), (first, second, count) => {
      const moved = ({ name, values }: NamedColumn, [power, origin]: number[]) =>
        column(
          name,
          values.map((value) => (value + origin) * 10 ** power),
        );
      const common = { outcome: y, effects: ways.slice(0, count), errors: [ways[0]] };
      const twin = column(
        'twin',
        x.values.map((value, row) => 0.1 * value - 3 * w.values[row] + 5),
      );
      const fit = fitLeastSquares({ ...common, regressors: [moved(x, first), moved(w, second), twin] });
      expect(fit.collinear).toEqual(['twin']);
      expect(fit.coefficients.x.t).toBeCloseTo(
        fitLeastSquares({ ...common, regressors: [x, w] }).coefficients.x.t,
        6,
      );
    }),
    { seed: 3, numRuns: 60 },
  );
});
