import { expect, test } from 'vitest';
import type { Target } from '../../src/data/batch/targets.js';
import { FrozenCache } from '../../src/infer/frozen.js';
import { scoreTargets } from '../../src/infer/score.js';
import { Batches } from '../../src/train/batches.js';
import { cachedLayers } from '../../src/train/freezing.js';
import { differentiate, hostStep, seedStep } from '../../src/train/step.js';
import { uploadStep } from '../../src/train/step-inputs.js';
import { Stepper } from '../../src/train/stepper.js';
import { type Trainer } from '../../src/train/trainer.js';
import { BACKEND } from '../support/tiny.js';
import { expectClose, makeTrainer } from '../support/trainer.js';
import { listener, toyOptions } from './toy.js';

const frozenTrainer = (freeze: boolean | number, set = {}) =>
  makeTrainer(
    toyOptions({ set: { 'encoder.freeze': freeze, 'train.maxSteps': 50, 'train.join': 0, ...set } }),
  );

function gradients(trainer: Trainer, batch: Target[]) {
  const host = hostStep(trainer, { passes: [batch], step: 0, rateFactor: 1 });
  expect('frozenStates' in host.passes[0]!).toBe(trainer.cache !== undefined);
  const tensors = trainer.weights.backend.tidy(() => {
    seedStep(trainer, 0);
    return differentiate(trainer, uploadStep(host).inputs.passes).gradients;
  });
  return tensors.flatMap((tensor) => [...tensor.dataSync()]);
}

test.each([
  [1, 0],
  [true, 0],
  [1, 0.5],
])(
  'with freeze %s, a share of %s joined and dropout on, the cache changes no gradient or score',
  async (freeze, join) => {
    const trainer = await frozenTrainer(freeze, { 'train.join': join });
    const { weights, targets, config } = trainer;
    const batch = new Batches(targets, 11, 0, config).at(0);
    const cache = await FrozenCache.of(weights, cachedLayers(config, weights, targets)!, [targets]);
    expect(cache.holds(batch)).toBe(join === 0);
    expectClose(gradients({ ...trainer, cache }, batch), gradients(trainer, batch), 1e-6, 1e-4);
    const scores = async (options: object) =>
      (await scoreTargets(weights, targets, options)).flatMap(({ probabilities }) => probabilities);
    expectClose(await scores({ cache }), await scores({}), 1e-5);
    trainer.dispose();
  },
);

test.runIf(BACKEND === 'torch').each(['bf16', 'int8'] as const)(
  'in %s, the cache changes no dropout mask',
  async (precision) => {
    const set = { 'encoder.freeze': 1, 'encoder.adapters': 4, 'encoder.dropout': 0.5, 'train.join': 0 };
    const trainer = await makeTrainer(toyOptions({ precision, set }));
    const { weights, targets } = trainer;
    const cache = await FrozenCache.of(weights, 1, [targets]);
    expectClose(gradients({ ...trainer, cache }, targets), gradients(trainer, targets), 2e-3, 0.02);
    trainer.dispose();
  },
);

test('the cache holds whole parts within its limit, and says what it left out', async () => {
  const { weights, targets, dispose } = await frozenTrainer(true);
  const parts = [targets.slice(0, 10), targets.slice(20)];
  const { bytes } = await FrozenCache.of(weights, 2, parts);
  const { notices, onEvent } = listener();
  const cache = await FrozenCache.of(weights, 2, parts, { limit: bytes - 1, onEvent });
  expect([cache.holds(parts[0]!), parts[1]!.some((target) => cache.holds([target]))]).toEqual([true, false]);
  expect(notices).toEqual([expect.stringContaining('run afresh')]);
  dispose();
});

test.each([{ 'model.entityPass': 'separate' }, { 'train.maxSteps': 2 }, { 'encoder.freeze': 0 }])(
  'nothing is cached with %o',
  async (set) => {
    const { config, weights, targets, dispose } = await frozenTrainer(true, set);
    expect(cachedLayers(config, weights, targets)).toBeUndefined();
    dispose();
  },
);

test.runIf(BACKEND === 'torch')('a step that reads the cache can be captured', async () => {
  const trainer = await frozenTrainer(1, { 'runtime.capture': 'strict' });
  const cache = await FrozenCache.of(trainer.weights, 1, [trainer.targets]);
  const { notices, onEvent } = listener();
  const stepper = new Stepper({ ...trainer, cache }, { onEvent });
  stepper.capture(new Batches(trainer.targets, 8, 0), 4);
  expect(notices).toEqual([expect.stringContaining('Captured the step')]);
  stepper.dispose();
  trainer.dispose();
});

test.each([
  { freeze: 1, epochs: 3, device: 'cpu', layers: undefined },
  { freeze: 1, epochs: 4, device: 'cpu', layers: 1 },
  { freeze: 1, epochs: 4, device: 'cuda', layers: undefined },
  {
    freeze: 1,
    epochs: 4,
    device: 'cpu',
    graphs: { missing: 'stands in for a rehearsal' },
    layers: undefined,
  },
  { freeze: true, epochs: 1, device: 'cuda', layers: 2 },
] as const)('with half the texts joined, caching follows %o', async (given) => {
  const { freeze, epochs, device, layers } = given;
  const graphs = 'graphs' in given ? given.graphs : undefined;
  const { config, weights, backend, targets, dispose } = await frozenTrainer(freeze, { 'train.join': 0.5 });
  const train = { ...config.train, maxSteps: undefined, epochs };
  const model = { ...weights, backend: { ...backend, graphs, runtime: { ...backend.runtime, device } } };
  expect(cachedLayers({ ...config, train }, model, targets)).toBe(layers);
  dispose();
});
