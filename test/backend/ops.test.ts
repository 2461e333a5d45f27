// libtorch's fused ops against their definitions in core ops, run by TF.js's own JavaScript kernels.
import * as tf from '@tensorflow/tfjs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { javascriptBackend } from '../../src/backend/javascript.js';
import { binding } from '../../src/backend/torch/aten.js';
import { OP_CASES, runOpCase } from '../../src/checks/doctor/op-cases.js';
import { expectClose, KERNELS, openKernels } from '../support/trainer.js';

const reference = javascriptBackend();

describe.each(KERNELS)('the kernels for %s', async (kernelsFor) => {
  const backend = await openKernels(kernelsFor, 'fp32');

  test.each(Object.keys(OP_CASES))('%s and its gradients match the definition', (name) => {
    const live = binding.liveTensors();
    fc.assert(
      fc.property(fc.array(fc.integer({ min: 1, max: 11 }), { minLength: 1, maxLength: 5 }), (lengths) => {
        const expected = runOpCase(reference, OP_CASES[name], lengths);
        runOpCase(backend, OP_CASES[name], lengths).forEach((values, index) =>
          expectClose(values, expected[index], 1e-5, 1e-5),
        );
      }),
      { seed: 1, numRuns: 12 },
    );
    expect(binding.liveTensors()).toBe(live);
  });

  test('a throw under the tape leaves no tensor behind', () => {
    const counts = () => [binding.liveTensors(), backend.tidy(() => tf.memory().numTensors)];
    const before = counts();
    const failing = () => {
      const x = tf.tensor([1, 2]);
      return backend.gradients(() => {
        tf.tanh(backend.ops.linear(x, { weight: tf.ones([2, x.shape.at(-1)!]) }, 'gelu'));
        throw new Error('midway');
      }, [x]);
    };
    expect(() => backend.tidy(failing)).toThrow('midway');
    expect(counts()).toEqual(before);
  });
});

test('a row used a thousand times gets its whole gradient in bf16', async () => {
  const backend = await openKernels(KERNELS[0], 'bf16');
  const gradient = backend.tidy(() => {
    const table = tf.tensor([[1], [2]]);
    const weight = backend.workingCopy(tf.variable(tf.tensor([[1]])));
    const rows = () => backend.ops.gather(table, tf.tensor(new Int32Array(1000)));
    return backend.gradients(() => tf.sum(backend.ops.linear(rows(), { weight })), [table])[0].dataSync();
  });
  expect([...gradient]).toEqual([1000, 0]);
});
