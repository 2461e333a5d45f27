import gammaln from '@stdlib/math-base-special-gammaln';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { benchmarksOf } from '../../../src/studies/dynamics/benchmarks.js';
import { studyDynamics } from '../../../src/studies/dynamics/dynamics.js';
import { combine, evaluate } from '../../../src/studies/dynamics/likelihood.js';
import { logNegativeBinomial } from '../../../src/studies/dynamics/numerics/negative-binomial.js';
import { naturalSpline } from '../../../src/studies/dynamics/numerics/spline.js';
import { resample, weigh } from '../../../src/studies/dynamics/weights.js';
import { askPython } from '../../support/python.js';
import { monthlyRows, rickerCounts } from './simulated.js';

function binomialMass(k: number, n: number, p: number) {
  return Math.exp(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)) * p ** k * (1 - p) ** (n - k);
}

function countMass(count: number, mean: number, size: number) {
  if (Number.isNaN(count)) return 1;
  const p = size / (size + mean);
  return Math.exp(gammaln(count + size) - gammaln(size) - gammaln(count + 1)) * p ** size * (1 - p) ** count;
}

const SMALL = { beta: 1.4, mu: 0.35, rho: 0.7, eta: 0.75, psi: 4, I0: 2, N: 16 };

/** The forward algorithm over every (S, I, arrivals in this period). */
function exactSir(counts: number[], sentiment: string, steps: number) {
  const { beta, mu, rho, eta, psi, I0, N } = SMALL;
  type Law = Map<number, number>;
  const add = (law: Law, S: number, I: number, H: number, mass: number) =>
    law.set(S + 32 * I + 1024 * H, (law.get(S + 32 * I + 1024 * H) ?? 0) + mass);
  const entries = (law: Law) =>
    [...law].map(([key, mass]) => [key % 32, (key >> 5) % 32, key >> 10, mass] as const);
  let law = add(new Map(), eta * N, I0, 0, 1);
  for (const count of counts) {
    for (let step = 0; step < steps; step++) {
      const next: Law = new Map();
      for (const [S, I, H, mass] of entries(law)) {
        for (let a = 0; a <= S; a++) {
          const soured = mass * binomialMass(a, S, 1 - Math.exp((-beta * I) / N / steps));
          for (let b = 0; b <= I; b++) {
            const both = soured * binomialMass(b, I, 1 - Math.exp(-mu / steps));
            add(next, S - a, I + a - b, H + (sentiment === 'negative' ? a : b), both);
          }
        }
      }
      law = next;
    }
    const seen: Law = new Map();
    for (const [S, I, H, mass] of entries(law)) add(seen, S, I, 0, mass * countMass(count, rho * H, psi));
    law = seen;
  }
  return Math.log([...law.values()].reduce((all, mass) => all + mass));
}

/** The forward algorithm on a fine grid of log P. */
function exactRicker(counts: number[], { r, k, sigma, phi, psi, P0 }: Record<string, number>) {
  const width = 0.02;
  const grid = Array.from({ length: 300 }, (_, at) => Math.log(k!) - 3.5 + at * width);
  let law = [[Math.log(P0!), 1]] as [number, number][];
  for (const count of counts) {
    const moved = law.map(([x, mass]) => [Math.log(r!) + x - Math.exp(x) / k!, mass] as const);
    law = grid.map((x) => {
      const near = moved.reduce(
        (all, [to, mass]) => all + mass * Math.exp(-(((x - to) / sigma!) ** 2) / 2),
        0,
      );
      return [
        x,
        ((near * width) / sigma! / Math.sqrt(2 * Math.PI)) * countMass(count, phi! * Math.exp(x), psi!),
      ];
    });
  }
  return Math.log(law.reduce((all, [, mass]) => all + mass, 0));
}

function expectAgreement({ logLikelihood, se }: ReturnType<typeof evaluate>, exact: number) {
  expect(se).toBeLessThan(0.015);
  expect(Math.abs(logLikelihood! - exact)).toBeLessThan(3.5 * se!);
}

describe("the filter's likelihood is the exact one", () => {
  // Only the larger number of particles takes its weights from a table.
  test.each([
    ['negative', 1, 500],
    ['negative', 2, 10_000],
    ['positive', 2, 10_000],
  ] as const)('for SIR, %s words, %d steps and %d particles', (sentiment, steps, particles) => {
    const counts = [1, 2, NaN, 3, 1, 0, 1, 0];
    const problem = { model: 'sir', counts: Float64Array.from(counts), sentiment, steps } as const;
    const likelihood = evaluate(problem, {
      values: SMALL,
      particles,
      replicates: 200_000 / particles,
      seed: 'a',
    });
    expectAgreement(likelihood, exactSir(counts, sentiment, steps));
  });

  test.each([500, 10_000])('for Ricker, with %d particles', (particles) => {
    const values = { r: 4, k: 50, sigma: 0.25, phi: 2, psi: 15, P0: 20 };
    const counts = rickerCounts(values, 12).with(5, NaN);
    const problem = {
      model: 'ricker',
      counts: Float64Array.from(counts),
      sentiment: 'negative',
      steps: 1,
    } as const;
    expectAgreement(
      evaluate(problem, { values, particles, replicates: 400_000 / particles, seed: 'a' }),
      exactRicker(counts, values),
    );
  });
});

describe('weights from a table', () => {
  const PARTICLES = 2000;
  const tabled = (count: number, hidden: Float64Array, reporting: number, size: number) =>
    weigh(
      count,
      hidden,
      hidden.map(() => reporting),
      hidden.map(() => size),
      true,
    );

  test('give the mean weight to one part in the number of particles, in the tails too', () => {
    const tenTo = (min: number, max: number) =>
      fc.integer({ min: 10 * min, max: 10 * max }).map((tenths) => 10 ** (tenths / 10));
    const cases = fc.record({
      count: tenTo(-1, 4).map(Math.floor),
      size: tenTo(-3, 4),
      low: tenTo(-2, 4),
      width: tenTo(-1, 4),
      // The larger, the more of the particles crowd at the low end.
      skew: fc.constantFrom(1, 2, 8, 100),
    });
    fc.assert(
      fc.property(cases, ({ count, size, low, width, skew }) => {
        const hidden = new Float64Array(PARTICLES).map((_, at) => low + width * (at / PARTICLES) ** skew);
        const logs = [...hidden].map((amount) => logNegativeBinomial(count, 0.8 * amount, size));
        const top = Math.max(...logs);
        const exact = top + Math.log(logs.reduce((all, one) => all + Math.exp(one - top), 0) / PARTICLES);
        expect(Math.abs(tabled(count, hidden, 0.8, size) - exact)).toBeLessThan(1 / PARTICLES);
      }),
      { seed: 1, numRuns: 600 },
    );
  });

  test('give none to a particle that cannot give the count', () => {
    const hidden = new Float64Array(PARTICLES).map((_, at) => at % 7);
    expect(tabled(3, hidden, 0, 5)).toBe(-Infinity);
    expect(tabled(3, new Float64Array(PARTICLES), 1, 5)).toBe(-Infinity);
    tabled(3, hidden, 1, 5);
    resample([hidden], 0.5);
    expect(hidden).not.toContain(0);
  });
});

test('resampling gives each particle its share of copies to within one, and none to an impossible one', () => {
  const particles = fc.array(fc.nat(12), { minLength: 2, maxLength: 40 }).filter((all) => all.some(Boolean));
  fc.assert(
    fc.property(particles, fc.integer({ min: 1, max: 999 }), (amounts, thousandths) => {
      const hidden = Float64Array.from(amounts);
      const mean = Math.exp(
        weigh(
          3,
          hidden,
          hidden.map(() => 1),
          hidden.map(() => 5),
          false,
        ),
      );
      const names = hidden.map((_, at) => at);
      resample([names], thousandths / 1000);
      amounts.forEach((amount, at) => {
        const copies = names.filter((name) => name === at).length;
        expect(Math.abs(copies - countMass(3, amount, 5) / mean)).toBeLessThan(1);
      });
    }),
    { seed: 1 },
  );
});

describe('where every particle fails', () => {
  // With beta at 0 no word turns negative, so the first count above 0 cannot be.
  const options = {
    data: monthlyRows([0, 0, 0, 4, 2, 5, 1, 3]),
    fix: { beta: 0 },
    threads: 1,
    particles: 100,
  };
  const message = /SIR has no likelihood: every particle failed at observation 4 \(2000M04, a count of 4\)/;

  test.each([true, false])('the observation is named (filter only: %s)', async (filterOnly) => {
    await expect(
      studyDynamics({ ...options, process: 'sir', filterOnly, searchParticles: 50 }),
    ).rejects.toThrow(message);
  });

  test('the other model is still reported', async () => {
    const { models, cautions } = await studyDynamics({ ...options, filterOnly: true });
    expect(models[0]).toMatchObject({ logLikelihood: null, se: null, failedAt: 3, forecast: [] });
    expect(models[1]!.logLikelihood).toBeLessThan(0);
    expect(cautions).toEqual([expect.stringMatching(message)]);
  });

  test('in some replicates, those count as 0 and are mentioned', async () => {
    const { logLikelihood, se } = combine([{ logLikelihood: -1000 }, { failedAt: 2 }, { failedAt: 5 }]);
    expect([logLikelihood, se]).toEqual([expect.closeTo(-1000 - Math.log(3)), null]);
    const data = monthlyRows([1, 1, 0, 1, 0, 0, 0, 0]);
    const { models, cautions } = await studyDynamics({
      data,
      process: 'sir',
      fix: SMALL,
      threads: 1,
      particles: 2,
      replicates: 40,
    });
    const failed = models[0]!.replicates.filter((one) => one === null).length;
    expect(cautions[0]).toContain(`In ${failed} of SIR's 40 replicates every particle failed`);
    expect(models[0]!.forecast).toHaveLength(6);
  });
});

test("splines, masses and the benchmarks match SciPy's", () => {
  const splines = [
    { xs: [0, 1], ys: [3, 9] },
    { xs: [0, 1, 2], ys: [3, 9, 1] },
    { xs: [0, 1, 2, 5, 6, 9, 10], ys: [30, 0, 0, 400, 20, 35, 90] },
  ].map((knots) => ({ ...knots, at: Array.from({ length: 3 * knots.xs.at(-1)! + 1 }, (_, at) => at / 3) }));
  const masses = [
    [0, 3, 0.2],
    [7, 0.01, 2],
    [4000, 3500, 25],
    [12, 10, 1e6],
    [0, 0, 1],
  ] as const;
  const counts = rickerCounts({ r: 1.3, k: 300, sigma: 0.2, phi: 1, psi: 40, P0: 50 }, 40);
  const scipy = askPython<{ splines: number[][]; masses: number[]; benchmarks: number[] }>('dynamics.py', {
    splines,
    masses,
    counts,
  });
  const near = (values: number[], digits: number) => values.map((value) => expect.closeTo(value, digits));
  splines.forEach(({ xs, ys, at }, index) =>
    expect(at.map(naturalSpline(xs, ys))).toEqual(near(scipy.splines[index]!, 9)),
  );
  expect(masses.map(([count, mean, size]) => logNegativeBinomial(count, mean, size))).toEqual(
    near(scipy.masses, 7),
  );
  expect(benchmarksOf(Float64Array.from(counts)).map((one) => one.logLikelihood)).toEqual(
    near(scipy.benchmarks, 4),
  );
});
