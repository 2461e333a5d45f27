import fc from 'fast-check';
import { expect, it } from 'vitest';
import { seededRandom } from '../../../src/base/random.js';
import { mean } from '../../../src/stats/summary.js';
import { lassoOn } from '../../../src/studies/contexts/numerics/lasso.js';
import { askPython } from '../../support/python.js';

function problem(rows: number, width: number, seed: number) {
  const random = seededRandom('lasso', seed);
  const common = new Float64Array(rows).map(random);
  const columns = Array.from({ length: width }, (_, at) => common.map((x) => x + (1 + (at % 3)) * random()));
  const y = common.map((_, row) => 3 + 2 * columns[0]![row]! - columns[1]![row]! + 2 * random());
  const folds = Array.from({ length: 10 }, (_, fold) => [...y.keys()].filter((row) => row % 10 === fold));
  return { y, columns, folds };
}

const fitOf = ({ y, columns, folds }: ReturnType<typeof problem>) =>
  lassoOn([...columns, y], folds)(columns.length, [...columns.keys()]);

it('matches scikit-learn’s LassoCV, also with more columns than rows or a constant', () => {
  const constant = problem(60, 4, 2);
  constant.columns.push(new Float64Array(60).fill(0.3));
  const cases = [problem(203, 12, 0), problem(40, 50, 1), constant];
  type Answer = { penalty: number; coefficients: number[]; errors: number[] };
  askPython<{ lasso: Answer[] }>('contexts.py', { lasso: cases }).lasso.forEach((expected, at) => {
    const { penalty, coefficients, path } = fitOf(cases[at]!);
    expect(penalty).toBeCloseTo(expected.penalty, 10);
    coefficients.forEach((value, column) => expect(value).toBeCloseTo(expected.coefficients[column]!, 3));
    path.slice(0, 50).forEach(({ error }, step) => expect(error).toBeCloseTo(expected.errors[step]!, 3));
  });
});

it('meets the conditions for a minimum', () => {
  fc.assert(
    fc.property(
      fc.integer({ min: 20, max: 80 }),
      fc.integer({ min: 2, max: 8 }),
      fc.nat(),
      (rows, width, seed) => {
        const { y, columns, folds } = problem(rows, width, seed);
        const { coefficients, penalty } = fitOf({ y, columns, folds });
        const left = y.map((value, row) =>
          columns.reduce((rest, x, at) => rest - coefficients[at]! * x[row]!, value),
        );
        columns.forEach((x, at) => {
          const pull = mean(x.map((value, row) => value * left[row]!)) - mean(x) * mean(left);
          if (coefficients[at] === 0) expect(Math.abs(pull)).toBeLessThan(penalty + 1e-4);
          else expect(pull).toBeCloseTo(Math.sign(coefficients[at]!) * penalty, 3);
        });
      },
    ),
    { seed: 1, numRuns: 30 },
  );
});

it('selects nothing for a constant response', () => {
  expect([...fitOf({ ...problem(30, 3, 0), y: new Float64Array(30) }).coefficients]).toEqual([0, 0, 0]);
});
