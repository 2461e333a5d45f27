import { expect } from 'vitest';
import type { Backend } from '../../src/backend/backend.js';
import { openBackend } from '../../src/backend/open.js';
import type { Device, Precision } from '../../src/backend/runtime.js';
import { givenSettings, type TrainOptions } from '../../src/train/options.js';
import { prepareNew } from '../../src/train/prepare/prepare.js';
import { prepareTrainingData } from '../../src/train/prepare/training-data.js';
import { createTrainer } from '../../src/train/trainer.js';
import { BACKEND, RUNTIME } from './tiny.js';

/** Where the device tests run. */
export const DEVICE = (process.env.TEST_DEVICE ?? 'cpu') as Device;
/** Whose kernels they run there: a CPU rehearses a GPU's too. */
export const KERNELS: Device[] = BACKEND === 'torch' && DEVICE === 'cpu' ? ['cpu', 'cuda'] : [DEVICE];

export function openKernels(kernelsFor: Device, precision: Precision): Promise<Backend> {
  return openBackend({
    backend: BACKEND,
    device: DEVICE,
    precision,
    capture: kernelsFor === 'cuda' ? 'strict' : 'auto',
  });
}

export const NO_DROPOUT = { 'encoder.dropout': 0, 'model.dropout': 0 };

const AS_THE_ORACLE = {
  'data.validationShare': 0,
  'encoder.adapters': 0,
  'loss.target': 'normalized',
  'loss.lambda': 1,
};

/** A model and its optimiser as `train` builds them, with every row as a training target and nothing written. */
export async function makeTrainer(options: TrainOptions, otherBackend?: Backend) {
  const all = { ...RUNTIME, device: DEVICE, ...options, set: { ...AS_THE_ORACLE, ...options.set } };
  const prepared = await prepareNew('unused', givenSettings(all), all);
  const { run } = prepared;
  const { training: targets, lossSettings } = await prepareTrainingData(prepared, {});
  const backend = otherBackend ?? prepared.backend;
  const trainer = createTrainer({
    ...prepared,
    backend,
    architecture: run.record.architecture,
    lossSettings,
  });
  return { ...trainer, backend, targets, run };
}

/** The largest difference is within `absolute` + `relative` × the largest expected magnitude. */
export function expectClose(
  actual: ArrayLike<number>,
  expected: ArrayLike<number>,
  absolute: number,
  relative = 0,
  what = '',
) {
  expect(actual.length, what).toBe(expected.length);
  let [difference, magnitude] = [0, 0];
  for (let index = 0; index < expected.length; index++) {
    difference = Math.max(difference, Math.abs(actual[index]! - expected[index]!));
    magnitude = Math.max(magnitude, Math.abs(expected[index]!));
  }
  expect(difference, what).toBeLessThanOrEqual(absolute + relative * magnitude);
}
