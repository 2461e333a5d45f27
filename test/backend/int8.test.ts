import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import * as tf from '@tensorflow/tfjs';
import { expect, test } from 'vitest';
import { ADAPTER_SCALE } from '../../src/backend/ops.js';
import { binding } from '../../src/backend/torch/aten.js';
import { seededRandom } from '../../src/base/random.js';
import { setVariables, startNode } from '../support/machine.js';
import { expectClose, openKernels } from '../support/trainer.js';

// oneDNN reads its limit once, so each needs a process of its own.
test.each(['all', 'avx512_core', 'avx2'])(
  'frozen products and their gradients are right with the instructions of %s',
  async (isa) => {
    setVariables({ ONEDNN_MAX_CPU_ISA: isa });
    const child = startNode(`
    const { openBackend } = await import('./src/backend/open.ts');
    const { deviceChecks } = await import('./src/checks/doctor/checks.ts');
    console.log(deviceChecks(await openBackend({ backend: 'torch', device: 'cpu', precision: 'int8' })).get('frozen matrices in int8')());`);
    const [output] = await Promise.all([text(child.stdout!), once(child, 'close')]);
    expect(output).toMatch(/^differs from the CPU by (\de-3|[12]e-2)/);
  },
);

test("a token's product owes nothing to its batch, a token of zeros gives the bias, and nothing leaks", async () => {
  const backend = await openKernels('cpu', 'int8');
  const live = binding.liveTensors();
  const products = (other: number) =>
    backend.tidy(() => {
      const weight = backend.packed!(
        tf.tensor([
          [0.3, -1, 0.02, 0.7],
          [2, 0.1, -0.6, 0],
        ]),
        true,
      );
      const rows = tf.tensor([
        [0.5, -0.25, 1, 0.1],
        [0, 0, 0, 0],
        [other, 1, 2, 3],
      ]);
      return [...backend.ops.linear(rows, { weight, bias: tf.tensor([1, -1]) }).dataSync()].slice(0, 4);
    });
  expect(products(1000)).toEqual(products(0.01));
  expect(products(1)).toEqual([expect.closeTo(1.49, 1), expect.closeTo(-0.625, 1), 1, -1]);
  expect(binding.liveTensors()).toBe(live);
});

test('a channel a hundred times the rest does not drown them', async () => {
  const backend = await openKernels('cpu', 'int8');
  const random = seededRandom('outlier');
  const draw = (size: number) => Float32Array.from({ length: size }, () => 2 * random() - 1);
  const [row, matrix] = [
    draw(256).fill(100, 7, 8),
    draw(64 * 256).map((value, place) => (place % 256 === 7 ? 0 : value / 100)),
  ];
  const exact = Array.from({ length: 64 }, (_, output) =>
    row.reduce((sum, value, input) => sum + value * matrix[256 * output + input], 0),
  );
  const product = backend.tidy(() =>
    backend.ops
      .linear(tf.tensor(row, [1, 256]), { weight: backend.packed!(tf.tensor(matrix, [64, 256]), false) })
      .dataSync(),
  );
  // Unrotated, a step of the byte would be 0.8, and the error 0.4 of the product.
  expect(
    Math.hypot(...exact.map((value, output) => value - product[output])) / Math.hypot(...exact),
  ).toBeLessThan(0.15);
});

// An adapter's gradient is a sum over tokens, in which noise cancels and a lean does not.
test('rounding leans neither way', async () => {
  const backend = await openKernels('cpu', 'int8');
  const random = seededRandom('lean');
  const draw = (shape: number[]) =>
    tf.tensor(
      Float32Array.from({ length: shape[0] * shape[1] }, () => 2 * random() - 1),
      shape,
    );
  const [lean, noise] = backend.tidy(() => {
    const [rows, matrix] = [draw([8192, 64]), draw([64, 64])].map((values) =>
      backend.workingCopy(tf.variable(values)),
    );
    const products = backend.ops.linear(rows, { weight: backend.packed!(matrix, false) });
    const errors = tf.sub(products, tf.matMul(rows, matrix, false, true));
    return [tf.mean(errors, 0), errors].map((values) =>
      Math.sqrt(tf.mean(tf.square(values)).arraySync() as number),
    );
  });
  expect(lean / noise).toBeLessThan(0.03);
});

test.each(['bf16', 'int8'] as const)(
  'in %s, a packed matrix keeps its bias, adapter and GELU',
  async (precision) => {
    const backend = await openKernels('cpu', precision);
    const random = seededRandom('layer');
    const draw = (...shape: number[]) =>
      backend.workingCopy(
        tf.variable(
          tf.tensor(
            Float32Array.from({ length: tf.util.sizeFromShape(shape) }, () => random() - 0.5),
            shape,
          ),
        ),
      );
    const [actual, expected] = backend.tidy(() => {
      const [rows, matrix, bias, down, up] = [draw(9, 64), draw(32, 64), draw(32), draw(4, 64), draw(32, 4)];
      const weight = backend.packed?.(matrix, false) ?? matrix;
      const merged = tf.add(matrix, tf.mul(tf.matMul(up, down), ADAPTER_SCALE));
      const sums = tf.add(tf.matMul(rows, merged, false, true), bias);
      return [
        backend.ops.linear(rows, { weight, bias, adapter: { down, up } }, 'gelu').dataSync(),
        tf.mul(tf.mul(sums, 0.5), tf.add(tf.erf(tf.mul(sums, Math.SQRT1_2)), 1)).dataSync(),
      ];
    });
    expectClose(actual, expected, 0, 0.03);
  },
);
