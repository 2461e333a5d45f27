import { existsSync, readFileSync, renameSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { InputError } from '../../src/errors.js';
import { readLicence } from '../../src/models/hub/model-card.js';
import { withSafetensors } from '../../src/models/weight-files/safetensors.js';
import { pretrainedWeights } from '../../src/train/prepare/initial-weights.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { writeTinyEncoder } from '../support/tiny.js';

async function expectRefusal(folder: string, message: string) {
  const attempt = pretrainedWeights({ name: folder }, {});
  await expect(attempt).rejects.toThrow(InputError);
  await expect(attempt).rejects.toThrow(message);
}

test.each([
  [{ model_type: 'deberta-v2' }, 'a "deberta-v2" encoder is not supported'],
  [{ hidden_act: 'relu' }, 'hidden_act: only "gelu" is supported'],
  [{ position_embedding_type: 'relative_key' }, 'only "absolute" is supported'],
  [{ is_decoder: true }, 'a decoder is not supported'],
  [{ num_attention_heads: 3 }, '3 heads do not divide a width of 16'],
  [{ num_hidden_layers: 3 }, 'has no tensor encoder.layer.2.attention.self.query.weight'],
  [{ intermediate_size: 33 }, 'should have shape [33, 16], not [32, 16]'],
])('an encoder with %o is refused, never started at random', async (change, message) => {
  const folder = writeTinyEncoder(scratchFolder());
  const file = join(folder, 'config.json');
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), ...change }));
  await expectRefusal(folder, message);
});

test('weights that are cut short, or only a Git LFS pointer, are refused', async () => {
  const folder = writeTinyEncoder(scratchFolder());
  const file = join(folder, 'model.safetensors');
  truncateSync(file, readFileSync(file).length - 1);
  await expectRefusal(folder, 'cut short');
  writeFileSync(file, 'version https://git-lfs.github.com/spec/v1');
  await expectRefusal(folder, 'no safetensors header');
  renameSync(file, join(folder, 'pytorch_model.bin'));
  await expectRefusal(folder, 'torch.save did not write it');
});

test('a pickle that calls for code is refused, and the code is not run', async () => {
  const folder = writeTinyEncoder(scratchFolder());
  rmSync(join(folder, 'model.safetensors'));
  const magic = Buffer.from('80028a0a6cfc9c46f9206aa850192e', 'hex');
  const call = `cos\nmkdir\n(V${join(folder, 'ran')}\ntR.`;
  writeFileSync(
    join(folder, 'pytorch_model.bin'),
    Buffer.concat([magic, Buffer.from(`I1001\n.}.${call}].`)]),
  );
  await expectRefusal(folder, 'asks for os.mkdir, and only plain tensors are read');
  expect(existsSync(join(folder, 'ran'))).toBe(false);
});

function storedAs(dtype: string, halves: number[]): number[] {
  const file = join(scratchFolder(), 'model.safetensors');
  const header = JSON.stringify({
    x: { dtype, shape: [halves.length], data_offsets: [0, 2 * halves.length] },
  });
  const parts = [
    BigUint64Array.of(BigInt(header.length)),
    new TextEncoder().encode(header),
    Uint16Array.from(halves),
  ];
  writeFileSync(file, Buffer.concat(parts.map(({ buffer }) => Buffer.from(buffer))));
  return withSafetensors(file, (stored) => [...stored.read('x', [halves.length])]);
}

test('half precision is widened exactly, and integers are refused', () => {
  const fp16 = [0x3c00, 0xc000, 0x0001, 0x03ff, 0x7bff, 0x8000, 0xfc00, 0x7e00];
  expect(storedAs('F16', fp16)).toEqual([1, -2, 2 ** -24, 1023 * 2 ** -24, 65504, -0, -Infinity, NaN]);
  expect(storedAs('BF16', [0x3f80, 0xc049, 0x0001])).toEqual([1, -3.140625, 2 ** -133]);
  expect(() => storedAs('I16', [1])).toThrow('x is I16, but only float32, float16 and bfloat16 are read');
});

test.each([
  ['---\nlanguage: en\nlicense: apache-2.0\n---\n# A model\n---\nlicense: mit\n', 'apache-2.0'],
  ['\ufeff---\r\nlicense: "mit"\r\n---\r\n', 'mit'],
  ['---\nlicense:\n- mit\n- cc-by-4.0\n---\n', 'mit, cc-by-4.0'],
  ['---\nlicense: other\nlicense_name: acme-research\n---\n', 'acme-research'],
  ['---\nlanguage: en\n---\nlicense: mit\n', undefined],
  ['---\nlicense: [\n---\n', undefined],
  ['# A model\nlicense: mit\n', undefined],
])('the card %j names the licence %s', (card, licence) => {
  const folder = scratchFolder();
  writeFiles(folder, { 'README.md': card });
  expect(readLicence(folder)).toBe(licence);
});

test("a run's record takes the licence", async () => {
  const folder = writeTinyEncoder(scratchFolder());
  expect((await pretrainedWeights({ name: folder }, {})).encoder.licence).toBeUndefined();
  writeFiles(folder, { 'README.md': '---\nlicense: mit\n---\n' });
  expect((await pretrainedWeights({ name: folder }, {})).encoder.licence).toBe('mit');
});
