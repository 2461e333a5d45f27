import { cpSync, readFileSync, renameSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { mappedSession } from '../../src/infer/engines/onnx-mapping.js';
import { loadOnnxRuntime } from '../../src/infer/engines/onnx-runtime.js';
import { loadModel } from '../../src/infer/model.js';
import { predict } from '../../src/infer/predict/predict.js';
import { fileSha256 } from '../../src/io/files.js';
import { requireHashes } from '../../src/run/manifest.js';
import { scratchFolder, setVariables } from '../support/machine.js';

vi.mock('node:fs/promises', { spy: true });

const BUNDLE = packageFile('test/fixtures/bundle-format-1');

test('mapped weights give the very numbers that the whole file does', async () => {
  const [library, file] = [await loadOnnxRuntime(), join(BUNDLE, 'model.onnx')];
  const row = (values: number[], shape: number[]) => new library.Tensor('int64', values.map(BigInt), shape);
  const feeds = {
    input_ids: row([2, 28, 18, 3], [1, 4]),
    attention_mask: row([1, 1, 1, 1], [1, 4]),
    entity_mask: row([0, 1, 0, 0], [1, 1, 4]),
  };
  const { session } = (await mappedSession(library, file, {}))!;
  const plain = await library.InferenceSession.create(file);
  expect((await session.run(feeds)).logits.data).toEqual((await plain.run(feeds)).logits.data);
});

test('a loaded bundle may be replaced, but a write into its graph is an error and no wrong answer', async () => {
  const folder = scratchFolder();
  cpSync(BUNDLE, folder, { recursive: true });
  const [graph, data] = [join(folder, 'model.onnx'), [{ text: 'Acme rose', entity: 'Acme' }]];
  const first = await loadModel(folder);
  const before = await predict({ model: first, data });
  cpSync(graph, `${graph}.new`);
  renameSync(`${graph}.new`, graph);
  expect(await predict({ model: first, data })).toEqual(before);

  const second = await loadModel(folder);
  writeFileSync(graph, 'cut short');
  await expect(predict({ model: second, data })).rejects.toThrow(/was written to while it was in use/);
});

test('a large file is hashed once, and again after any write or when that is asked for', async () => {
  const folder = scratchFolder();
  setVariables({ BERT_DCA_CACHE: scratchFolder() });
  const file = join(folder, 'large');
  writeFileSync(file, Buffer.alloc(2 ** 24));
  utimesSync(file, 1000, 1000);
  const files: [string, string][] = [['large', await fileSha256(file)]];
  async function reads(afresh?: boolean): Promise<number> {
    vi.mocked(open).mockClear();
    await requireHashes(folder, files, afresh);
    return vi.mocked(open).mock.calls.length;
  }
  onTestFinished(() => void vi.useRealTimers());
  vi.setSystemTime(statSync(file).ctimeMs);
  expect([await reads(), await reads()]).toEqual([1, 1]);
  vi.setSystemTime(statSync(file).ctimeMs + 5000);
  expect([await reads(), await reads(), await reads(true)]).toEqual([1, 0, 1]);

  writeFileSync(file, readFileSync(file).fill(1, 0, 1));
  utimesSync(file, 1000, 1000);
  await expect(reads()).rejects.toThrow(/its SHA-256 differs/);
});
