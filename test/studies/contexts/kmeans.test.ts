import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { openBackend } from '../../../src/backend/open.js';
import { seededRandom } from '../../../src/base/random.js';
import { countOf, rowOf } from '../../../src/stats/points.js';
import { gapStatistic, qualifyingK } from '../../../src/studies/contexts/numerics/gap.js';
import { kMeansOn } from '../../../src/studies/contexts/numerics/kmeans.js';
import { askPython } from '../../support/python.js';
import { RUNTIME } from '../../support/tiny.js';

const backend = await openBackend(RUNTIME);

/** Point i lies in cluster i % clusters. */
function planted(count: number, width: number, clusters: number, spread: number, seed = 0) {
  const random = seededRandom('planted', seed);
  const centres = Array.from({ length: clusters * width }, random);
  const values = new Float32Array(count * width).map(
    (_, at) => centres[at % centres.length]! + spread * (random() + random() - 1),
  );
  return { values, width };
}

describe('k-means', () => {
  it('comes within 2% of the inertia of scikit-learn’s best of ten', () => {
    const cases = [
      { ...planted(3000, 16, 8, 0.2), k: 8 },
      { ...planted(2500, 48, 60, 0.9), k: 25 },
      { ...planted(500, 8, 1, 1), k: 6 },
    ];
    const { kMeans } = askPython<{ kMeans: number[] }>('contexts.py', { kMeans: cases });
    cases.forEach((points, at) => {
      const ratio = kMeansOn(backend, points, 0)(points.k).inertia / kMeans[at]!;
      expect(Math.abs(ratio - 1)).toBeLessThan(0.02);
    });
  });

  it('gives each point its nearest centre, and the same centres again', () => {
    fc.assert(
      fc.property(
        fc.integer({ min: 5, max: 60 }),
        fc.integer({ min: 1, max: 5 }),
        fc.nat(),
        (count, k, seed) => {
          const points = planted(count, 3, 2, 0.5, seed);
          const fit = kMeansOn(backend, points, seed);
          const { centres, labels, distances } = fit(k);
          for (let row = 0; row < count; row++) {
            const all = Array.from({ length: countOf(centres) }, (_, centre) =>
              rowOf(points, row).reduce(
                (total, x, axis) => total + (x - rowOf(centres, centre)[axis]!) ** 2,
                0,
              ),
            );
            expect(all[labels[row]!]).toBeCloseTo(Math.min(...all), 4);
            expect(distances[row]).toBeCloseTo(Math.min(...all), 4);
          }
          expect(fit(k).centres).toEqual(centres);
        },
      ),
      { seed: 1, numRuns: 20 },
    );
  });

  it('ends on points that are all alike', () => {
    expect(kMeansOn(backend, { values: new Float32Array(20).fill(1), width: 2 }, 0)(3).inertia).toBe(0);
  });
});

describe('the gap statistic', () => {
  const options = { lowest: 1, highest: 20, references: 5, seed: 0 };

  it.each([1, 4, 11])('finds %i planted clusters', async (clusters) => {
    const { k } = await gapStatistic(backend, planted(440, 32, clusters, 0.3), options);
    expect(k).toBe(clusters);
  });

  it('is about 0 at every k, between its knots too, where the data is like a reference', async () => {
    const points = { values: new Float32Array(2000 * 4).map(seededRandom('uniform')), width: 4 };
    for (const lowest of [10, 20, 30]) {
      const { curve } = await gapStatistic(backend, points, { ...options, lowest, highest: 60 });
      // The log inertia itself falls by 0.17 from one knot to the next, and one fit's varies by about 0.02.
      expect(Math.max(...curve.map(({ gap }) => Math.abs(gap)))).toBeLessThan(0.06);
    }
  });

  it('chooses none where the range ends too soon', async () => {
    const { k, curve } = await gapStatistic(backend, planted(440, 32, 11, 0.3), { ...options, highest: 4 });
    expect(k).toBeNull();
    expect(curve.map((point) => point.k)).toEqual([1, 2, 3, 4, 5, 6]);
  });

  it('passes over a k that holds against only the next', () => {
    const curve = [1, 1.05, 2, 2.05, 2.08, 9].map((gap, at) => ({ k: at + 2, gap, error: 0.1 }));
    expect(qualifyingK(curve)).toBe(4);
    expect(qualifyingK(curve.slice(0, 4))).toBeNull();
  });
});
