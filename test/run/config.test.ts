import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { InputError } from '../../src/errors.js';
import { readLayer, resolveConfig, toLayer } from '../../src/run/resolve-config.js';
import { tuningOf } from '../../src/train/freezing.js';
import { chooseTuning, givenSettings } from '../../src/train/options.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { DEMO_FILE } from '../support/tiny.js';

function configFile(yaml: string): string {
  const folder = scratchFolder();
  writeFiles(folder, { 'mine.yaml': yaml, 'local/config.json': '{}' });
  return join(folder, 'mine.yaml');
}

test.each([
  [{ train: { epoch: 3 } }, 'train.epoch', 'train.epochs'],
  [{ loss: { lamda: 1 } }, 'loss.lamda', 'loss.lambda'],
  [{ trian: { seed: 1 } }, 'trian.seed', 'train.seed'],
  [{ batch_size: 8 }, 'batch_size', 'train.batchSize'],
  [{ 'model.freeze': true }, 'model.freeze', 'encoder.freeze'],
])('the unknown key in %j suggests the nearest', (values, key, nearest) => {
  expect(() => toLayer(values, 'mine.yaml')).toThrow(
    new InputError(`mine.yaml: ${key} is not a setting. Did you mean ${nearest}?`),
  );
});

test.each([
  ['train.epochs', 0, '>0'],
  ['train.batchSize', 2.5, 'int'],
  ['train.learningRate', 'fast', 'number'],
  ['loss.lambda', -1, '>=0'],
  ['loss.target', 'soft', '"normalized"|"binary"'],
  ['data.validationShare', 1, '<1'],
  ['encoder.freeze', 'yes', 'true, false or a number of layers'],
  ['loss.classWeights', 'equal', 'none, balanced'],
])('%s cannot be %j', (key, value, hint) => {
  const check = () => toLayer({ [key]: value }, '--set');
  expect(check).toThrow(InputError);
  expect(check).toThrow(`--set: ${key} cannot be ${JSON.stringify(value)}. `);
  expect(check).toThrow(hint);
});

test.each([
  ['train: [1', /line 1/],
  ['- a list', /a YAML mapping/],
  ['train: {seed: 1, seed: 2}', /unique/],
])('the file %j is refused by name', (yaml, cause) => {
  const file = configFile(yaml);
  expect(() => readLayer(file)).toThrow(InputError);
  expect(() => readLayer(file)).toThrow(`${file}: `);
  expect(() => readLayer(file)).toThrow(cause);
});

test('an empty file, section or value means the defaults', () => {
  for (const yaml of ['', 'train:', 'train:\n  epochs:']) {
    expect(resolveConfig(readLayer(configFile(yaml)))).toEqual(resolveConfig());
  }
  expect(resolveConfig().encoder.name).toBe('FacebookAI/roberta-base');
});

test("paths start at the config's folder, and those of options at the working folder", () => {
  const config = configFile(
    'data: {train: rows.csv}\nencoder: {name: local}\nlexicon: [builtin, ../words.yaml]\ntrain: {init: old}',
  );
  const beside = (path: string) => join(config, '..', path);
  expect(resolveConfig(givenSettings({ config, validation: 'held.csv' }))).toMatchObject({
    data: { train: beside('rows.csv'), validation: resolve('held.csv') },
    encoder: { name: beside('local') },
    lexicon: ['builtin', beside('../words.yaml')],
    train: { init: beside('old') },
  });
});

test('options override the config, and --set overrides both', () => {
  const config = configFile(
    'encoder: {name: a/config}\ndata: {train: rows.csv}\ntrain: {epochs: 7, seed: 3}',
  );
  const resolved = (options: object) =>
    resolveConfig(givenSettings({ config, encoder: 'a/option', ...options }));
  expect(resolved({}).encoder.name).toBe('a/option');
  expect(resolved({ data: [] }).data.train).toBeUndefined();
  expect(resolved({ set: { 'encoder.name': 'a/set', 'train.seed': 4 } })).toMatchObject({
    encoder: { name: 'a/set' },
    train: { epochs: 7, seed: 4 },
  });
});

test('the configs that ship load by name', () => {
  expect(resolveConfig(readLayer('quickstart'))).toMatchObject({
    data: { train: DEMO_FILE },
    encoder: { name: 'sentence-transformers/all-MiniLM-L6-v2' },
  });
  expect(resolveConfig(readLayer('paper'))).toMatchObject({
    loss: { target: 'binary' },
    model: { gruSize: 128 },
  });
});

test('a section given as a value is explained', () => {
  expect(() => toLayer({ encoder: 'bert' }, 'mine.yaml')).toThrow(
    new InputError(
      'mine.yaml: encoder is not a setting. Did you mean encoder.name? It is a section: put its settings below it, each as "name: value" with a plain space.',
    ),
  );
});

test('adapters train above the lowest third of the layers, unless a rate for the weights is given or varied', () => {
  function tuning(set: Record<string, unknown>, varies: string[] = []) {
    const given = givenSettings({ set });
    chooseTuning(given, varies);
    return tuningOf(resolveConfig(given), { encoder: { layers: 12 } } as never);
  }
  expect(tuning({})).toEqual({ adapterRank: 16, frozenLayers: 4 });
  expect(tuning({ 'encoder.freeze': false })).toEqual({ adapterRank: 16 });
  expect(tuning({ 'train.learningRate': 3e-5 })).toEqual({});
  expect(tuning({ 'train.layerDecay': 1 })).toEqual({});
  expect(tuning({}, ['train.learningRate'])).toEqual({});
  expect(tuning({ 'train.learningRate': 3e-5, 'encoder.adapters': 8 }).adapterRank).toBe(8);
});
