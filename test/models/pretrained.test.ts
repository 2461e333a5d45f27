import { readFileSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { writeAtomically } from '../../src/files.js';
import { readEncoderArchitecture, readPretrained } from '../../src/models/pretrained.js';
import { safetensorsBytes, withSafetensors } from '../../src/models/safetensors.js';
import { scratchFolder } from '../support/machine.js';
import { writeTinyEncoder } from '../support/tiny.js';

function fileOf(tensors: Record<string, number[]>) {
  const file = join(scratchFolder(), 'model.safetensors');
  const named = Object.entries(tensors).map(([name, values]) => ({
    name,
    shape: [values.length],
    values: () => Float32Array.from(values),
  }));
  writeAtomically(file, safetensorsBytes(named));
  return file;
}
const read = (file: string, name: string, size: number) =>
  withSafetensors(file, (weights) => [...readPretrained(weights, { name, shape: [size] })]);

test('older names are found, and queries, keys and values are stacked', () => {
  const self = 'bert.encoder.layer.0.attention.self';
  const file = fileOf({
    'bert.embeddings.LayerNorm.gamma': [7],
    [`${self}.value.bias`]: [3],
    [`${self}.key.bias`]: [2],
    [`${self}.query.bias`]: [1],
  });
  expect(read(file, 'encoder.embeddings.norm.weight', 1)).toEqual([7]);
  expect(read(file, 'encoder.layers.0.qkv.bias', 3)).toEqual([1, 2, 3]);
});

test('a missing, misshapen or cut weight is an error, never a random start', () => {
  const file = fileOf({ 'embeddings.LayerNorm.weight': [1, 2] });
  expect(() => read(file, 'encoder.embeddings.norm.bias', 2)).toThrow(
    'has no tensor embeddings.LayerNorm.bias',
  );
  expect(() => read(file, 'encoder.embeddings.norm.weight', 3)).toThrow('should have shape [3], not [2]');
  truncateSync(file, readFileSync(file).length - 1);
  expect(() => read(file, 'encoder.embeddings.norm.weight', 2)).toThrow('cut short');
  writeFileSync(file, 'version https://git-lfs.github.com/spec/v1');
  expect(() => read(file, 'encoder.embeddings.norm.weight', 2)).toThrow('no safetensors header');
});

test.each([
  [{ model_type: 'roberta' }, 'a "roberta" encoder is not supported'],
  [{ hidden_act: 'relu' }, 'hidden_act: only "gelu" is supported'],
  [{ position_embedding_type: 'relative_key' }, 'only "absolute" is supported'],
])('an encoder with %o is refused', (change, message) => {
  const folder = writeTinyEncoder(scratchFolder());
  const file = join(folder, 'config.json');
  writeFileSync(file, JSON.stringify({ ...JSON.parse(readFileSync(file, 'utf8')), ...change }));
  expect(() => readEncoderArchitecture(folder)).toThrow(message);
});
