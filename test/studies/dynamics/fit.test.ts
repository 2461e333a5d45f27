// Slow: it runs whole searches for parameters.
import { expect, test } from 'vitest';
import { studyDynamics } from '../../../src/studies/dynamics/dynamics.js';
import { profileOf } from '../../../src/studies/dynamics/profile.js';
import { monthlyRows, rickerCounts, sirCounts } from './simulated.js';

const RICKER = { r: 6, k: 100, sigma: 0.2, phi: 1, psi: 50, P0: 60 };
const SIR = { beta: 0.9, mu: 0.25, rho: 0.5, eta: 0.6, psi: 200, I0: 2000, N: 1_000_000 };
const QUICK = {
  searches: 2,
  searchParticles: 500,
  iterations: 30,
  particles: 2000,
  replicates: 4,
  threads: 2,
};

function expectWithin(
  estimates: Record<string, number>,
  truth: Record<string, number>,
  factors: Record<string, number>,
) {
  for (const [name, factor] of Object.entries(factors))
    expect(Math.abs(Math.log(estimates[name]! / truth[name]!)), name).toBeLessThan(Math.log(factor));
}

async function recovered(model: 'sir' | 'ricker', counts: number[], truth: Record<string, number>, fix = {}) {
  const options = { ...QUICK, data: monthlyRows(counts), process: model };
  const { models, benchmarks } = await studyDynamics({ ...options, fix });
  const atTruth = await studyDynamics({ ...options, fix: truth, threads: 1 });
  const fit = models[0]!;
  expect(fit.logLikelihood).toBeGreaterThan(atTruth.models[0]!.logLikelihood! - 0.5);
  expect(fit.logLikelihood).toBeGreaterThan(benchmarks[1]!.logLikelihood);
  const { parameter, low, high } = fit.profiles[0]!;
  expect([low! < truth[parameter]!, truth[parameter]! < high!, high! < 3 * low!]).toEqual([true, true, true]);
  return fit.parameters;
}

test("IF2 recovers Ricker's parameters from the data's own starting values", async () => {
  const estimates = await recovered('ricker', rickerCounts(RICKER, 100), RICKER);
  expectWithin(estimates, RICKER, { r: 1.25, k: 1.15, sigma: 1.3, psi: 3 });
});

test("IF2 recovers SIR's parameters, given the population", async () => {
  const estimates = await recovered('sir', sirCounts(SIR, 50), SIR, { N: SIR.N, eta: SIR.eta });
  expectWithin(estimates, SIR, { beta: 1.15, mu: 1.25, rho: 1.15, psi: 2.5, I0: 2 });
});

test('the seed decides the result, and the number of threads does not', async () => {
  const data = monthlyRows(rickerCounts(RICKER, 10));
  const tiny = { data, searches: 1, searchParticles: 40, iterations: 2, particles: 50, replicates: 2 };
  const [alone, shared] = [
    await studyDynamics({ ...tiny, threads: 1 }),
    await studyDynamics({ ...tiny, threads: 3 }),
  ];
  expect(shared).toEqual(alone);
  expect(JSON.parse(JSON.stringify(alone))).toEqual(alone);
  expect((await studyDynamics({ ...tiny, threads: 1, seed: 1 })).models).not.toEqual(alone.models);
});

test("a forecast with no process noise has the negative binomial's mean and quantiles", async () => {
  const fix = { r: Math.E, k: 50, sigma: 0, phi: 2, psi: 1, P0: 50 };
  const { models, ahead } = await studyDynamics({
    ...QUICK,
    threads: 1,
    data: monthlyRows(rickerCounts(RICKER, 8)),
    process: 'ricker',
    fix,
    particles: 20_000,
    forecast: 1,
  });
  // P stays at 50, and a size of 1 makes the count geometric, with a mean of 100.
  const quantile = (share: number) => Math.log(1 - share) / Math.log(100 / 101);
  expectWithin(
    { ...models[0]!.forecast[0]! },
    { mean: 100, median: quantile(0.5), high: quantile(0.975) },
    { mean: 1.03, median: 1.04, high: 1.04 },
  );
  expect(ahead).toEqual([{ period: '2000M09', date: '2000-09-30' }]);
});

test("a profile's interval is exact for a parabola, and open where it does not fall", () => {
  const profile = (heightAt: (place: number) => number) =>
    profileOf(
      'r',
      { meaning: '' },
      [0, -0.3, 0.3, -1.5, 1.5].map((place) => ({
        value: Math.exp(place),
        logLikelihood: heightAt(place),
        se: 0,
        values: {},
      })),
    );
  const { low, high } = profile((place) => -((place / 0.4) ** 2) / 2);
  expect([Math.log(low!), Math.log(high!)]).toEqual([
    expect.closeTo(-1.96 * 0.4, 4),
    expect.closeTo(1.96 * 0.4, 4),
  ]);
  expect(profile((place) => Math.min(0, 5 * place))).toMatchObject({ low: expect.any(Number), high: null });
});

test('an interval that Monte Carlo error decides is called rough', async () => {
  const { cautions } = await studyDynamics({
    ...{ data: monthlyRows([0, 0, 0, 0, 1e6, 0, 0, 0, 0, 0]), process: 'sir', threads: 1 },
    ...{ searches: 0, iterations: 2, searchParticles: 50, particles: 50 },
  });
  expect(cautions).toContainEqual(expect.stringContaining("SIR's profile of mu is rough"));
});

test('phi is held unless k is, since only their product shows', async () => {
  const options = {
    data: monthlyRows(rickerCounts(RICKER, 10)),
    process: 'ricker',
    searches: 0,
    iterations: 1,
    searchParticles: 10,
    particles: 10,
    threads: 1,
    profile: false,
  } as const;
  const [usual, fixed] = [
    await studyDynamics({ ...options, start: { k: 7 } }),
    await studyDynamics({ ...options, fix: { k: 1 } }),
  ];
  expect(usual.models[0]).toMatchObject({ start: { k: 7 }, parameters: { phi: 1 } });
  expect(fixed.models[0]).toMatchObject({
    parameters: { k: 1 },
    estimated: ['r', 'sigma', 'phi', 'psi', 'P0'],
  });
});
