import gammaln from '@stdlib/math-base-special-gammaln';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chiSquaredPValue } from '../../../src/stats/distributions.js';
import { drawBinomials } from '../../../src/studies/dynamics/numerics/binomial-draws.js';
import {
  exp,
  EXP_SCALE,
  expOfPlace,
  log,
  logGamma,
} from '../../../src/studies/dynamics/numerics/fast-math.js';
import { drawNormals } from '../../../src/studies/dynamics/numerics/normal-draws.js';
import { RandomStream } from '../../../src/stats/random-stream.js';

const DRAWS = 200_000;

/** Pearson's test, with neighbouring cells pooled until each expects a two-hundredth of the draws, or 20 in a tail. */
function pValue(observed: number[], masses: number[], total: number) {
  const cells = [{ seen: 0, expected: 0 }];
  let passed = 0;
  masses.forEach((mass, at) => {
    const enough = Math.max(20, Math.min(total / 200, passed / 2, (total - passed) / 2));
    if (cells.at(-1)!.expected >= enough && total - passed >= 20) cells.push({ seen: 0, expected: 0 });
    cells.at(-1)!.seen += observed[at]!;
    cells.at(-1)!.expected += mass * total;
    passed += mass * total;
  });
  expect(cells.reduce((all, { seen }) => all + seen, 0)).toBe(total);
  const statistic = cells.reduce((all, { seen, expected }) => all + (seen - expected) ** 2 / expected, 0);
  return chiSquaredPValue(statistic, cells.length - 1);
}

function binomialFit(draws: Float64Array, n: number, p: number) {
  const reach = 8 * Math.sqrt(n * p * (1 - p)) + 10;
  const [low, high] = [Math.max(0, Math.floor(n * p - reach)), Math.min(n, Math.ceil(n * p + reach))];
  const masses = [1];
  for (let k = low; k < high; k++) masses.push((masses.at(-1)! * (n - k) * p) / ((k + 1) * (1 - p)));
  const total = masses.reduce((all, mass) => all + mass);
  const observed = masses.map(() => 0);
  for (const draw of draws) observed[draw - low]!++;
  return pValue(
    observed,
    masses.map((mass) => mass / total),
    draws.length,
  );
}

// Each side of the change of method at a mean of 10, of the flip at p = 0.5, and of the table of factorials.
const BINOMIALS = [
  [1, 0.3],
  [5, 0.5],
  [19, 0.5],
  [20, 0.5],
  [21, 0.52],
  [30, 0.9],
  [100, 0.001],
  [100, 0.099],
  [100, 0.101],
  [60, 0.4],
  [400, 0.1],
  [1000, 0.985],
  [4100, 0.002],
  [4100, 0.5],
  [5e4, 0.002],
  [1e6, 0.3],
  [1e9, 5e-9],
  [1e10, 2e-9],
  [1e10, 0.01],
] as const;

test.each(BINOMIALS)('draws from Binomial(%d, %d) fit its mass function', (n, p) => {
  const filled = (value: number) => new Float64Array(DRAWS).fill(value);
  const draws = filled(NaN);
  drawBinomials(new RandomStream('binomial', n, p), filled(n), filled(p), draws);
  expect(binomialFit(draws, n, p)).toBeGreaterThan(1e-3);
});

test('binomials of different kinds in one call each keep their own law', () => {
  const draws = new Float64Array(BINOMIALS.length * 20_000);
  const part = (side: 0 | 1) => draws.map((_, at) => BINOMIALS[at % BINOMIALS.length]![side]);
  drawBinomials(new RandomStream('mixed'), part(0), part(1), draws);
  BINOMIALS.forEach(([n, p], kind) => {
    const own = new Float64Array(20_000).map((_, at) => draws[at * BINOMIALS.length + kind]!);
    expect(binomialFit(own, n, p)).toBeGreaterThan(1e-4);
  });
});

test('a binomial draw is a whole number from 0 to n, and certain where p is 0 or 1', () => {
  const chance = fc.oneof(fc.constantFrom(0, 1), fc.double({ min: 0, max: 1, noNaN: true }));
  const cases = fc.array(fc.tuple(fc.oneof(fc.nat(30), fc.nat()), chance));
  fc.assert(
    fc.property(cases, (pairs) => {
      const [trials, chances] = [0, 1].map((side) => Float64Array.from(pairs, (pair) => pair[side]!));
      const draws = new Float64Array(pairs.length).fill(NaN);
      drawBinomials(new RandomStream(1), trials!, chances!, draws);
      return pairs.every(([n, p], at) => {
        const draw = draws[at]!;
        return p % 1 === 0 ? draw === n * p : Number.isInteger(draw) && draw >= 0 && draw <= n;
      });
    }),
    { seed: 1 },
  );
});

test('normal draws fit the curve, out into its tails', () => {
  const draws = new Float64Array(20 * DRAWS + 7);
  drawNormals(new RandomStream('normal'), draws);
  const width = 0.002;
  const middles = Array.from({ length: 14 / width }, (_, cell) => (cell + 0.5) * width - 7);
  const masses = middles.map((x) => (width * Math.exp((-x * x) / 2)) / Math.sqrt(2 * Math.PI));
  const observed = masses.map(() => 0);
  for (const draw of draws) observed[Math.floor((draw + 7) / width)]!++;
  expect(pValue(observed, masses, draws.length)).toBeGreaterThan(1e-3);
});

test('normal draws step their stream as other draws do', () => {
  const [normal, plain] = [new RandomStream('steps'), new RandomStream('steps')];
  drawNormals(normal, new Float64Array(5000));
  plain.fill(new Int32Array(5000), 5000);
  expect(normal.state).toEqual(plain.state);
});

test('the quick exp, log and log-gamma agree with the libraries', () => {
  const within = (min: number, max: number) =>
    fc.integer({ min: min * 1e6, max: max * 1e6 }).map((x) => x / 1e6);
  fc.assert(
    fc.property(fc.oneof(within(-700, 700), within(-3, 3)), (x) => {
      expect(Math.abs(exp(x) / Math.exp(x) - 1)).toBeLessThan(2e-12);
      const place = x * EXP_SCALE.perUnit + EXP_SCALE.zero;
      expect(Math.abs(expOfPlace(place) / Math.exp(x) - 1)).toBeLessThan(2e-12);
      expect(Math.abs(log(Math.exp(x)) - x)).toBeLessThan(1e-15 * (1 + Math.abs(x)));
      const z = Math.exp(x / 30);
      expect(Math.abs(logGamma(z) - gammaln(z))).toBeLessThan(1e-11 * (1 + Math.abs(gammaln(z))));
    }),
    { seed: 1, numRuns: 1000 },
  );
  expect([0, -Infinity, -800, 800, NaN].map(exp)).toEqual([1, 0, 0, Infinity, NaN]);
  expect([0, -1, Infinity, NaN].map(log)).toEqual([-Infinity, NaN, Infinity, NaN]);
});
