import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pack } from '../../src/data/batch/packing.js';

test('texts never overlap or cross a row, and fewer than 16 tokens are filler', () => {
  fc.assert(
    fc.property(fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1, maxLength: 40 }), (lengths) => {
      const { tokens, firstTokens, rows, rowLength, firstSlots } = pack(lengths);
      const spread = (firsts: number[]) =>
        lengths.flatMap((length, text) => Array.from({ length }, (_, token) => firsts[text] + token));
      const real = lengths.reduce((a, b) => a + b);
      expect(spread(firstTokens)).toEqual([...Array(real).keys()]);
      expect(new Set(spread(firstSlots)).size).toBe(real);
      expect(Math.max(...spread(firstSlots))).toBeLessThan(rows * rowLength);
      lengths.forEach((length, text) =>
        expect((firstSlots[text] % rowLength) + length).toBeLessThanOrEqual(rowLength),
      );
      expect(tokens - real).toBeOneOf([...Array(16).keys()]);
      expect(tokens).toBeLessThanOrEqual(rows * rowLength);
    }),
    { seed: 1 },
  );
});

test('short texts share a row', () => {
  expect(pack([10, 30, 20, 2])).toMatchObject({ rows: 2, rowLength: 32, firstSlots: [52, 0, 32, 30] });
});
