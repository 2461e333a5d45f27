import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { type Random, seededRandom } from '../../src/base/random.js';
import { computeMetrics } from '../../src/evaluate/metrics.js';
import { bootstrap, difference, macroF1s, means } from '../../src/stats/bootstrap.js';
import { intervalOver } from '../../src/stats/interval.js';
import { variance } from '../../src/stats/summary.js';

describe('bootstrap', () => {
  it('weighs macro-F1 as repeating the rows would', () => {
    const labels = ['a', 'b', 'c', 'd'];
    const row = fc.tuple(fc.nat(3), fc.nat(3), fc.nat(3));
    fc.assert(
      fc.property(fc.array(row, { maxLength: 20 }), (others) => {
        const rows = [[0, 0, 1], ...others];
        const column = (index: number) => rows.map((values) => values[index]!);
        const repeated = rows.flatMap(([truth, guess, times]) =>
          Array(times).fill({ truth, probabilities: labels.map((_, label) => Number(label === guess)) }),
        );
        const [weighed] = macroF1s(column(0), 4, [column(1)])(Int32Array.from(column(2)));
        expect(weighed).toBeCloseTo(computeMetrics(labels, repeated).macroF1, 12);
      }),
      { seed: 1 },
    );
  });

  it("gives the mean's textbook variance, which copies within a cluster do not shrink", () => {
    const values = Array.from({ length: 200 }, seededRandom('values'));
    const [single] = bootstrap([...values.keys()], means([values]));
    const [doubled] = bootstrap([...values.keys(), ...values.keys()], means([[...values, ...values]]));
    expect(variance(single!.draws) / (variance(values) / 200)).toBeCloseTo(1, 0.6);
    expect(variance(doubled!.draws)).toBeCloseTo(variance(single!.draws), 12);
  });
});

it("is Student's interval when only seeds vary", () => {
  const seeds = [0.1, 0.2, 0.3].map((observed) => ({
    observed,
    draws: new Float64Array(9).fill(observed),
    clusters: 1e6,
  }));
  // scipy.stats.t.ppf at 0.975 and 0.995, with 2 degrees of freedom
  expect(intervalOver(seeds).high).toBeCloseTo(0.2 + (4.302653 * 0.1) / Math.sqrt(3), 6);
  expect(intervalOver(seeds, 5).low).toBeCloseTo(0.2 - (9.924843 * 0.1) / Math.sqrt(3), 6);
});

it('does not claim that two models are equal because they agree on a few texts', () => {
  const same = { observed: 0, draws: new Float64Array(9), clusters: 100 };
  expect(intervalOver([same, same, same]).high).toBeCloseTo(0.03, 3);
});

/** docs/statistics.md quotes a run with SIMULATED_SWEEPS=2000. */
const SWEEPS = Number(process.env.SIMULATED_SWEEPS ?? 200);
const TEXTS = 150;
const normal = (random: Random) => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());

/**
 * A control and its arms, whose accuracy is 0.7 and 0.7 + `effect` on average. Classes are alike, so that is their
 * macro-F1 too. A text's entities stand or fall together, and an arm suits some texts in all its seeds.
 */
function simulate(random: Random, { seeds, seedSpread, arms, effect }: Record<string, number>) {
  const texts = Array.from({ length: TEXTS }, (_, text) => Array<number>(1 + (text % 3)).fill(text)).flat();
  const truth = texts.map(() => Math.floor(3 * random()));
  const redrawn = (luck: number[], share: number) =>
    luck.map((value) => (random() < share ? random() : value));
  const common = Array.from({ length: TEXTS }, random);
  const predictions = Array.from({ length: arms! + 1 }).flatMap((_, arm) => {
    const own = redrawn(common, 0.2);
    return Array.from({ length: seeds! }, () => {
      const [luck, accuracy] = [
        redrawn(own, 0.2),
        0.7 + (arm > 0 ? effect! : 0) + seedSpread! * normal(random),
      ];
      return truth.map((label, row) => (luck[texts[row]!]! < accuracy ? label : (label + 1) % 3));
    });
  });
  const runs = bootstrap(texts, macroF1s(truth, 3, predictions), { resamples: 100, seed: random() });
  return Array.from({ length: arms! }, (_, arm) =>
    intervalOver(
      runs.slice(0, seeds).map((control, seed) => difference(runs[(arm + 1) * seeds! + seed]!, control)),
      arms,
    ),
  );
}

describe.each([3, 5])('with %i seeds', (seeds) => {
  it.each([
    { seedSpread: 0, arms: 1, effect: 0 },
    { seedSpread: 0.03, arms: 1, effect: 0 },
    { seedSpread: 0.1, arms: 1, effect: 0 },
    { seedSpread: 0.1, arms: 4, effect: 0 },
    { seedSpread: 0.03, arms: 1, effect: 0.1 },
  ])('intervals miss the truth no more than 5 times in 100: %j', (design) => {
    const random = seededRandom('simulation', seeds, JSON.stringify(design));
    const missed = Array.from({ length: SWEEPS }, () =>
      simulate(random, { seeds, ...design }).some(
        ({ low, high }) => low > design.effect || high < design.effect,
      ),
    );
    const rate = missed.filter(Boolean).length / SWEEPS;
    if (process.env.SIMULATED_SWEEPS) console.log(seeds, design, rate);
    expect(rate).toBeLessThan(0.05 + 2 * Math.sqrt((0.05 * 0.95) / SWEEPS));
  });

  it('finds a clear effect', () => {
    const random = seededRandom('power', seeds);
    const found = Array.from({ length: 50 }, () =>
      simulate(random, { seeds, seedSpread: 0.01, arms: 1, effect: 0.2 }),
    );
    expect(found.filter(([interval]) => interval!.low > 0).length).toBeGreaterThan(42);
  });
});
