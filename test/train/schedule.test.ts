import fc from 'fast-check';
import { expect, test } from 'vitest';
import { rateFactor } from '../../src/train/schedule.js';

const factors = (total: number, settings: Parameters<typeof rateFactor>[2]) =>
  Array.from({ length: total }, (_, step) => rateFactor(step, total, settings));

test.each([
  ['linear', 1 / 3, [0.5, 1, 1, 0.75, 0.5, 0.25]],
  ['cosine', 1 / 3, [0.5, 1, 1, 0.853553, 0.5, 0.146447]],
  ['constant', 0.5, [1 / 3, 2 / 3, 1, 1, 1, 1]],
  ['linear', 0, [1, 0.75, 0.5, 0.25]],
  ['linear', 0.9, [1]],
] as const)('%s with a warm-up of %d', (schedule, warmup, expected) => {
  expect(factors(expected.length, { schedule, warmup })).toEqual(
    expected.map((value) => expect.closeTo(value, 5)),
  );
});

test('every schedule rises to the peak, never rises again, and wastes no step at 0', () => {
  const settings = fc.record({
    schedule: fc.constantFrom('linear', 'cosine', 'constant'),
    warmup: fc.double({ min: 0, max: 0.999, noNaN: true }),
  });
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 200 }), settings, (total, chosen) => {
      const values = factors(total, chosen);
      const [rising, falling] = [values.slice(0, values.indexOf(1)), values.slice(values.indexOf(1))];
      expect(Math.max(...values)).toBe(1);
      expect(Math.min(...values)).toBeGreaterThan(0);
      expect(rising).toEqual(rising.toSorted((a, b) => a - b));
      expect(falling).toEqual(falling.toSorted((a, b) => b - a));
    }),
    { seed: 1 },
  );
});
