import { readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { ChunkStore, readChunk, ShardStores } from '../../src/io/chunk-store.js';
import { scratchFolder } from '../support/machine.js';

const facts = z.object({ number: z.int() });
const lineOf = (number: number) => `{"number":${number},"text":"${'é'.repeat(number)}"}\n`;

test('a store that is its own journal keeps exactly the whole lines, wherever it is cut', async () => {
  const file = join(scratchFolder(), 'scores');
  const whole = Buffer.from([0, 1, 2].map(lineOf).join(''));
  for (let cut = 0; cut <= whole.length; cut++) {
    writeFileSync(file, whole.subarray(0, cut));
    const store = await new ChunkStore(file, facts, 'inline').recover();
    expect(store.entries).toHaveLength(whole.toString('utf8', 0, cut).split('\n').length - 1);
    await store.keep(store.entries.length);
    for (let number = store.entries.length; number < 3; number++)
      await store.append(lineOf(number), { number });
    expect(readFileSync(file)).toEqual(whole);
  }
});

test('after any cuts, any count of shards complete the chunks, and each reads back as it was written', async () => {
  const numbers = [...Array(7).keys()];
  const cut = fc.record({ file: fc.constantFrom('0', '0.journal'), bytes: fc.nat(60) });
  const rounds = fc.array(fc.record({ count: fc.integer({ min: 1, max: 4 }), cut }), {
    minLength: 2,
    maxLength: 4,
  });
  const property = fc.asyncProperty(rounds, async (rounds) => {
    const shards = new ShardStores(join(scratchFolder(), 'chunks'), facts);
    for (const { count, cut } of rounds) {
      for (let index = 0; index < count; index++) {
        const [store, earlier] = [await shards.open(index), await shards.finished()];
        for (const number of numbers.filter((number) => number % count === index && !earlier[number]))
          await store.append(lineOf(number), { number });
      }
      const chunks = await Promise.all((await shards.finished()).map(readChunk));
      expect(chunks.map(String)).toEqual(numbers.map(lineOf));
      const file = join(shards.folder, cut.file);
      truncateSync(file, Math.max(0, statSync(file).size - cut.bytes));
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 15 });
});
