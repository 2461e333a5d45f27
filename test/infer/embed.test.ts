import { expect, it, onTestFinished } from 'vitest';
import { openBackend } from '../../src/backend/open.js';
import { openEmbedder } from '../../src/infer/embed.js';
import { resolveEncoder } from '../../src/models/hub/hub.js';
import { askPython } from '../support/python.js';
import { RUNTIME } from '../support/tiny.js';

it('embeds as transformers does with mean pooling, whatever else is in the batch', async () => {
  const name = 'sentence-transformers/all-MiniLM-L6-v2';
  const texts = ['Net sales rose percent', 'Costs', 'demand was weak and '.repeat(80), 'Café 利润 fell', ''];
  const embedder = await openEmbedder(await openBackend(RUNTIME), name);
  onTestFinished(embedder.dispose);
  const { embeddings } = askPython<{ embeddings: number[] }>('contexts.py', {
    embeddings: { encoder: (await resolveEncoder(name)).folder, texts },
  });
  const largestError = (values: Float32Array) =>
    Math.max(...values.map((value, at) => Math.abs(value - embeddings[at]!)));

  const { values, width } = await embedder.embed(texts);
  expect([values.length, width]).toEqual([embeddings.length, 384]);
  expect(largestError(values)).toBeLessThan(1e-5);
  expect(largestError((await embedder.embed(texts.slice(0, 1))).values)).toBeLessThan(1e-5);
  expect((await embedder.embed([])).values).toHaveLength(0);
});
