import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Target } from '../../src/data/batch/targets.js';
import { configSchema } from '../../src/run/config.js';
import { Batches, intoPasses, intoShares } from '../../src/train/batches.js';

const range = (length: number) => [...Array(length).keys()];
const idsOf = (batch: Target[]) => batch.map(({ tokens }) => tokens[0]!);

/** Takes the number of entities in each text. A target's one token is its row number. */
function targetsOf(entities: number[]): Target[] {
  const passages = entities.flatMap((count, text) => Array(count).fill({ ids: [text] }));
  return passages.map((passage, row) => ({ passage, tokens: [row] }) as Target);
}

const inputs = [
  fc.array(fc.integer({ min: 1, max: 5 }), { minLength: 1, maxLength: 30 }).map(targetsOf),
  fc.integer({ min: 1, max: 12 }),
  fc.nat(),
] as const;

test('an epoch has every row once, in full batches but the last, with the rows of a text side by side', () => {
  fc.assert(
    fc.property(...inputs, fc.nat(5), (targets, size, seed, epoch) => {
      const batches = new Batches(targets, size, seed);
      const all = range(batches.stepsPerEpoch).map((step) =>
        batches.at(epoch * batches.stepsPerEpoch + step),
      );
      const rows = all.flat();
      expect(idsOf(rows).sort((a, b) => a - b)).toEqual(range(targets.length));
      const full = Array(Math.floor(targets.length / size)).fill(size);
      expect(all.map(({ length }) => length)).toEqual([...full, targets.length % size].filter(Boolean));
      const textStarts = rows.filter(({ passage }, index) => passage !== rows[index - 1]?.passage);
      expect(textStarts.length).toBe(new Set(targets.map(({ passage }) => passage)).size);
    }),
    { seed: 1 },
  );
});

test('the batch of a step does not depend on the steps asked for before', () => {
  fc.assert(
    fc.property(...inputs, fc.array(fc.nat(39)), (targets, size, seed, steps) => {
      const [inOrder, jumping] = [new Batches(targets, size, seed), new Batches(targets, size, seed)];
      const expected = range(40).map((step) => idsOf(inOrder.at(step)));
      for (const step of steps) expect(idsOf(jumping.at(step))).toEqual(expected[step]);
    }),
    { seed: 1 },
  );
});

test('each seed and each epoch has an order of its own', () => {
  const targets = targetsOf(Array(20).fill(1));
  const orders = range(3).flatMap((seed) =>
    range(3).map((epoch) => idsOf(new Batches(targets, 20, seed).at(epoch)).join()),
  );
  expect(new Set(orders).size).toBe(9);
});

test('passes are near equal in size and never empty', () => {
  expect(intoPasses(range(7), 3)).toEqual([
    [0, 1],
    [2, 3],
    [4, 5, 6],
  ]);
  expect(intoPasses(range(2), 5)).toEqual([[0], [1]]);
});

test('grouped by length, an epoch still has every row once, in a random order of far less padded batches', () => {
  const targets = range(100).map(
    (row) => ({ passage: { ids: range(1 + ((row * 37) % 50)) }, tokens: [row] }) as Target,
  );
  const epochOf = (byLength: boolean) =>
    range(13).map((step) =>
      new Batches(
        targets,
        8,
        0,
        configSchema.parse({ encoder: { freeze: byLength }, train: { join: 0 } }),
      ).at(step),
    );
  const longest = (byLength: boolean) =>
    epochOf(byLength).map((batch) => Math.max(...batch.map(({ passage }) => passage.ids.length)));
  const sum = (values: number[]) => values.reduce((a, b) => a + b);
  expect(idsOf(epochOf(true).flat()).sort((a, b) => a - b)).toEqual(range(100));
  expect(sum(longest(true))).toBeLessThan(0.7 * sum(longest(false)));
  const full = longest(true).slice(0, -1);
  expect(full).not.toEqual(full.toSorted((a, b) => a - b));
});

test("the ranks' shares hold every row once, keep texts whole, and differ by no more than a text's tokens", () => {
  const texts = fc.array(fc.tuple(fc.integer({ min: 1, max: 60 }), fc.integer({ min: 1, max: 4 })), {
    minLength: 1,
  });
  fc.assert(
    fc.property(texts, fc.integer({ min: 1, max: 6 }), (sizes, count) => {
      const passages = sizes.flatMap(([length, entities]) => Array(entities).fill({ ids: range(length) }));
      const shares = intoShares(
        passages.map((passage, row) => ({ passage, tokens: [row] }) as Target),
        count,
      );
      expect(shares).toHaveLength(count);
      expect(idsOf(shares.flat()).sort((a, b) => a - b)).toEqual(range(passages.length));
      const own = shares.map((share) => [...new Set(share.map(({ passage }) => passage))]);
      expect(own.flat()).toHaveLength(sizes.length);
      const tokens = own.map((share) => share.flatMap(({ ids }) => ids).length);
      expect(Math.max(...tokens) - Math.min(...tokens)).toBeLessThanOrEqual(
        Math.max(...sizes.map(([length]) => length)),
      );
    }),
    { seed: 1 },
  );
});
