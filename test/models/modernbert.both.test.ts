// ModernBERT through training and export. families.test.ts compares it with transformers.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FrozenCache } from '../../src/infer/frozen.js';
import { scoreTargets } from '../../src/infer/score.js';
import { readEncoderConfig } from '../../src/models/encoders/families.js';
import { probabilitiesOf, toyBundle } from '../export/bundles.js';
import { scratchFolder } from '../support/machine.js';
import { BACKEND, DEMO_ROWS, toyRows, writeTinyEncoder } from '../support/tiny.js';
import { expectClose, makeTrainer } from '../support/trainer.js';
import { linesOf, listener, toyOptions, trainToy } from '../train/toy.js';

const CONFIG = {
  model_type: 'modernbert',
  num_hidden_layers: 3,
  global_attn_every_n_layers: 2,
  local_attention: 6,
};
const tiny = () => writeTinyEncoder(scratchFolder(), CONFIG);
const ADAPTERS = { 'encoder.adapters': 4, 'train.adapterLearningRate': 0.02 };

test.each([{}, { ...ADAPTERS, 'encoder.freeze': 1, 'model.entityPass': 'separate' }])(
  'the bundle of %j scores texts longer than the window as its run does',
  async (set) => {
    const { run, bundle } = await toyBundle({ encoder: tiny(), set });
    const rows = [...toyRows(4, 3), ...DEMO_ROWS.slice(0, 8)];
    expectClose(await probabilitiesOf(bundle, rows), await probabilitiesOf(run, rows), 1e-5);
  },
);

test.each([1, 3])('the cache of %i frozen layers has the last norm only after the last', async (layers) => {
  const { weights, targets, dispose } = await makeTrainer(
    toyOptions({ encoder: tiny(), set: { 'encoder.freeze': layers } }),
  );
  const cache = await FrozenCache.of(weights, layers, [targets]);
  const scores = async (options: object) =>
    (await scoreTargets(weights, targets, options)).flatMap(({ probabilities }) => probabilities);
  expectClose(await scores({ cache }), await scores({}), 1e-5);
  dispose();
});

test.runIf(BACKEND === 'torch').each([
  ['int8', 'off'],
  ['bf16', 'strict'],
] as const)('adapters learn in %s with capture %s', async (precision, capture) => {
  const { notices, onEvent } = listener();
  const steps = { 'train.maxSteps': 30, 'train.logEvery': 10 };
  const set = { ...ADAPTERS, ...steps, 'encoder.dropout': 0.05, 'runtime.capture': capture };
  const losses = linesOf((await trainToy({ encoder: tiny(), precision, set, onEvent })).run, 'train');
  expect(losses.at(-1)!.crossEntropy).toBeLessThan(0.8 * losses[0].crossEntropy);
  expect(notices.some((notice) => notice.startsWith('Captured the step'))).toBe(capture === 'strict');
});

test.runIf(BACKEND === 'torch')(
  'auto does not train its adapters in int8, and int8 by name warns',
  async () => {
    const { notices, onEvent } = listener();
    for (const precision of ['auto', 'int8'] as const) {
      const { backend, dispose } = await makeTrainer(
        toyOptions({ encoder: tiny(), precision, set: ADAPTERS, onEvent }),
      );
      dispose();
      expect(backend.runtime.precision === 'int8').toBe(precision === 'int8');
      expect(notices.some((notice) => notice.includes('far from exact'))).toBe(precision === 'int8');
    }
  },
);

test.runIf(BACKEND === 'torch')('the int8 bundle is close to its run', async () => {
  const training = { encoder: tiny(), validation: toyRows(40, 6), set: { 'train.maxSteps': 40 } };
  const { run, bundle } = await toyBundle(training, { quantize: 'int8' });
  const rows = toyRows(10, 4);
  expectClose(await probabilitiesOf(bundle, rows), await probabilitiesOf(run, rows), 0.05);
});

function architectureWith(change: object) {
  const folder = scratchFolder();
  const config = JSON.parse(readFileSync(join(tiny(), 'config.json'), 'utf8'));
  writeFileSync(join(folder, 'config.json'), JSON.stringify({ ...config, ...change }));
  return readEncoderConfig(folder).architecture;
}

test("transformers' older and newer ways to describe the layers mean the same", () => {
  const expected = [{ rotaryBase: 500 }, { reach: 3, rotaryBase: 70 }, { rotaryBase: 500 }];
  expect(architectureWith({ global_rope_theta: 500, local_rope_theta: 70 }).attention).toEqual(expected);
  const newer = {
    global_attn_every_n_layers: 3,
    layer_types: ['full_attention', 'sliding_attention', 'full_attention'],
    rope_parameters: { full_attention: { rope_theta: 500 }, sliding_attention: { rope_theta: 70 } },
  };
  expect(architectureWith(newer).attention).toEqual(expected);
});

test.each([
  [{ mlp_bias: true }, 'mlp_bias'],
  [{ hidden_activation: 'silu' }, 'only "gelu"'],
  [{ rope_scaling: { rope_type: 'yarn' } }, 'scaled positions'],
  [{ rope_parameters: { full_attention: { rope_type: 'yarn' } } }, 'rope_type'],
  [{ layer_types: ['full_attention'] }, 'one for each layer'],
  [{ num_attention_heads: 16 }, 'even width'],
])('a config with %j is refused', (change, message) => {
  expect(() => architectureWith(change)).toThrow(message);
});
