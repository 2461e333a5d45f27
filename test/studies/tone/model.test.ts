import fc from 'fast-check';
import { expect, test } from 'vitest';
import { packageFile } from '../../../src/base/paths.js';
import { predict } from '../../../src/infer/predict/predict.js';
import { chunksOf } from '../../../src/studies/tone/chunks.js';
import { studyTone } from '../../../src/studies/tone/tone.js';
import { RUNTIME } from '../../support/tiny.js';
import { folderOf } from '../filings/samples.js';

test('chunks hold all the text in order, and each fits', async () => {
  const lengthOf = (text: string) => [...text.replace(/\s/g, '')].length;
  const piece = fc.constantFrom('Sales fell. ', 'and ', '亏损。', '😀😀😀', 'x'.repeat(700), '\n\n');
  const property = fc.asyncProperty(
    fc.array(piece),
    fc.integer({ min: 4, max: 40 }),
    async (pieces, room) => {
      const chunks = await chunksOf(pieces.join(''), room, async (texts) => texts.map(lengthOf));
      expect(chunks.join('').replace(/\s/g, '')).toBe(pieces.join('').replace(/\s/g, ''));
      for (const chunk of chunks) {
        expect(lengthOf(chunk)).toBeLessThanOrEqual(room);
        expect(chunk).not.toMatch(/\p{Surrogate}/u);
      }
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test.each([
  ['run-format-2', 'mean'],
  ['bundle-format-1', 'max'],
] as const)('%s gives the %s of what predict says of each chunk', async (fixture, pool) => {
  const model = packageFile(`test/fixtures/${fixture}`);
  // Each sentence fills more than half of the model's length.
  const sentences = ['fell', 'rose'].map((verb) => `Acme${` ${verb}`.repeat(20)}.`);
  const folder = folderOf({
    'a.txt': '12',
    'b.txt': sentences.join(' '),
    'c.txt': '公司没有亏损，收入增长。',
  });
  const { documents, incomplete } = await studyTone({ ...RUNTIME, files: folder, model, pool });
  const chunks = await predict({
    ...RUNTIME,
    model,
    data: sentences.map((text) => ({ text, entity: text })),
  });
  const pooled = (label: string) => {
    const [a, b] = chunks.map(({ probabilities }) => probabilities![label]!) as [number, number];
    return pool === 'max' ? Math.max(a, b) : (a + b) / 2;
  };
  expect(documents.map((document) => document.model)).toMatchObject([
    undefined,
    { chunks: 2, score: expect.closeTo(pooled('positive') - pooled('negative'), 6) },
    null,
  ]);
  expect(Object.values(incomplete)).toEqual([1]);
});
