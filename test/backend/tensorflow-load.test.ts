import { existsSync } from 'node:fs';
import * as tf from '@tensorflow/tfjs';
import { expect, test, vi } from 'vitest';
import { loadTensorflow, tensorflowHasGpu } from '../../src/backend/tensorflow/load.js';
import { packageFile } from '../../src/base/paths.js';
import { SetupError } from '../../src/errors.js';
import { scratchFolder, setVariables } from '../support/machine.js';

const built = packageFile('.cache/tfjs-node-gpu');

// This comes first, as the backend stays registered once it has loaded.
test('a missing package is an error that says how to install it', () => {
  setVariables({ BERT_DCA_TFJS_NODE: scratchFolder() });
  expect(loadTensorflow).toThrow(SetupError);
  expect(loadTensorflow).toThrow(/BERT_DCA_TFJS_NODE=.*npm install @tensorflow\/tfjs-node-gpu/s);
});

test.skipIf(!existsSync(built))(
  'a copy kept elsewhere joins our TF.js in silence',
  { timeout: 60_000 },
  () => {
    setVariables({ BERT_DCA_TFJS_NODE: built, CUDA_VISIBLE_DEVICES: '' });
    const warn = vi.spyOn(console, 'warn');
    loadTensorflow();
    loadTensorflow();
    expect(tf.getBackend()).toBe('tensorflow');
    expect(tf.matMul([[1, 2]], [[3], [4]]).arraySync()).toEqual([[11]]);
    // This kernel calls a function that Node 23 removed.
    expect(tf.topk([1, 3, 2], 1).indices.arraySync()).toEqual([1]);
    expect(tensorflowHasGpu()).toBe(false);
    expect(warn).not.toHaveBeenCalled();
  },
);
