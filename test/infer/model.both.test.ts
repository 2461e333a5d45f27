import { cpSync, rmSync } from 'node:fs';
import * as tf from '@tensorflow/tfjs';
import { expect, test } from 'vitest';
import { evaluate, loadModel, predict } from '../../src/index.js';
import { STORED_ROWS, STORED_RUN } from '../fixtures/stored-run.js';
import { scratchFolder } from '../support/machine.js';
import { RUNTIME } from '../support/tiny.js';
import { trainToy } from '../train/toy.js';

const data = STORED_ROWS;

// First in the file, so that it covers the call that loads the backend.
test("a caller's own TF.js backend is still current after each call", async () => {
  await tf.setBackend('cpu');
  const own = tf.tensor1d([1, 2]);
  for (const call of [
    () => predict({ ...RUNTIME, model: STORED_RUN, data }),
    () => evaluate({ ...RUNTIME, model: STORED_RUN, data }),
    () => trainToy(),
  ]) {
    await call();
    expect(tf.getBackend()).toBe('cpu');
    expect(tf.tidy(() => tf.cumsum(own).arraySync())).toEqual([1, 3]);
  }
});

test('a loaded model serves many calls at once without its folder, and frees all when disposed of', async () => {
  const expected = await Promise.all([
    predict({ ...RUNTIME, model: STORED_RUN, data }),
    evaluate({ ...RUNTIME, model: STORED_RUN, data }),
  ]);
  const folder = scratchFolder();
  cpSync(STORED_RUN, folder, { recursive: true });
  const tensors = tf.memory().numTensors;
  const model = await loadModel(folder, RUNTIME);
  rmSync(folder, { recursive: true });
  expect(model.labels).toEqual(['negative', 'neutral', 'positive']);
  expect(model.runtime).toMatchObject(RUNTIME);

  for (let round = 0; round < 2; round++) {
    expect(await Promise.all([predict({ model, data }), evaluate({ model, data })])).toEqual(expected);
  }
  model.dispose();
  expect(tf.memory().numTensors).toBe(tensors);
});

test('a call that loads the model itself frees it, even when it fails', async () => {
  const tensors = tf.memory().numTensors;
  await predict({ ...RUNTIME, model: STORED_RUN, data });
  await expect(evaluate({ ...RUNTIME, model: STORED_RUN, data: [] })).rejects.toThrow('no rows');
  expect(tf.memory().numTensors).toBe(tensors);
});
