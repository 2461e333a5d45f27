import { expect, test } from 'vitest';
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

test.each([1, true])(
  'with freeze %s and dropout on, the cache changes no gradient or score',
  async (freeze) => {
    const trainer = await frozenTrainer(freeze);
    const { weights, targets, backend, config } = trainer;
    const cache = await FrozenCache.of(weights, cachedLayers(config, weights.architecture, targets)!, [
      targets,
    ]);
    function gradients(given: Trainer) {
      const host = hostStep(given, { passes: [targets.slice(3, 14)], step: 0, rateFactor: 1 });
      expect('frozenStates' in host.passes[0]!).toBe(given.cache !== undefined);
      const tensors = backend.tidy(() => {
        seedStep(given, 0);
        return differentiate(given, uploadStep(host).inputs.passes).gradients;
      });
      return tensors.flatMap((tensor) => [...tensor.dataSync()]);
    }
    expectClose(gradients({ ...trainer, cache }), gradients(trainer), 1e-6, 1e-4);
    const scores = async (options: object) =>
      (await scoreTargets(weights, targets, options)).flatMap(({ probabilities }) => probabilities);
    expectClose(await scores({ cache }), await scores({}), 1e-5);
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
    expect(cachedLayers(config, weights.architecture, targets)).toBeUndefined();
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

test('joined texts are new in each epoch, so only a wholly frozen encoder, which joins none, is cached', async () => {
  for (const [freeze, layers] of [
    [1, undefined],
    [true, 2],
  ] as const) {
    const { config, weights, targets, dispose } = await frozenTrainer(freeze, { 'train.join': 0.5 });
    expect(cachedLayers(config, weights.architecture, targets)).toBe(layers);
    dispose();
  }
});
