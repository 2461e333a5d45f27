import * as tf from '@tensorflow/tfjs';
import { describe, expect, test } from 'vitest';
import { expectClose, KERNELS, openKernels } from '../support/trainer.js';

const SIZE = 200_000;
const RATE = 0.25;
const mean = (values: ArrayLike<number>) => Array.from(values).reduce((a, b) => a + b) / values.length;

describe.each(KERNELS)('the masks for %s', async (kernelsFor) => {
  const backend = await openKernels(kernelsFor, 'fp32');
  const masks = (seed: number) =>
    backend.tidy(() => {
      backend.seed(seed);
      return [0, 1].map(() => backend.ops.dropout(tf.ones([SIZE]), RATE).dataSync());
    });

  test('drop at the rate and scale what they keep', () => {
    const [mask] = masks(1);
    expectClose([...new Set(mask)].sort(), [0, 1 / (1 - RATE)], 1e-6);
    expect(mean(mask)).toBeCloseTo(1, 2);
  });

  test('repeat with the seed, and are otherwise independent', () => {
    const [first, second] = masks(1);
    expect(masks(1)).toEqual([first, second]);
    const shifted = first.map((_, index) => first[(index + 1) % SIZE]);
    for (const other of [second, masks(2)[0], shifted]) {
      const droppedByBoth = first.map((value, index) => Number(value === 0 && other[index] === 0));
      expect(mean(droppedByBoth)).toBeCloseTo(RATE ** 2, 2);
    }
  });

  test('the gradient passes through the mask that was drawn, and whole to the residual', () => {
    backend.tidy(() => {
      const [x, residual] = [tf.ones([500]), tf.zeros([500])];
      let output!: ArrayLike<number>;
      const [byX, byResidual] = backend.gradients(() => {
        const sum = backend.ops.addDropout(residual, x, RATE);
        output = sum.dataSync();
        return tf.sum(sum);
      }, [x, residual]);
      expectClose(byX.dataSync(), output, 1e-6);
      expect(new Set(byResidual.dataSync())).toEqual(new Set([1]));
    });
  });

  test('in attention, they keep the mean and add the variance of independent draws', () => {
    const [rows, length] = [400, 8];
    const context = backend.tidy(() => {
      backend.seed(3);
      const slots = tf.tensor(Int32Array.from({ length: rows * length }, (_, index) => index));
      const layout = {
        rowTokens: tf.reshape(slots, [rows, length]),
        tokenSlots: slots,
        mask: tf.zeros([rows, 1, length, length]),
      };
      return backend.ops.attention(tf.ones([rows * length, 3]), layout, 1, RATE).dataSync();
    });
    expect(mean(context)).toBeCloseTo(1, 1);
    expect(mean(context.map((value) => (value - 1) ** 2))).toBeCloseTo(RATE / (1 - RATE) / length, 2);
  });

  test('in attention, the gradient is the slope of the output under the same masks', () => {
    backend.tidy(() => {
      const slots = tf.tensor(Int32Array.from([3, 0, 5, 1, 4, 2]));
      const layout = {
        rowTokens: tf.reshape(slots, [2, 3]),
        tokenSlots: tf.tensor(Int32Array.from([1, 3, 5, 0, 4, 2])),
        mask: tf.zeros([2, 1, 3, 3]),
      };
      const values = Float32Array.from({ length: 72 }, (_, place) => Math.sin(place ** 2));
      function measure(at: Float32Array) {
        const qkv = tf.tensor(at, [6, 12]);
        let loss = 0;
        backend.seed(5);
        const [gradient] = backend.gradients(() => {
          const total = tf.sum(tf.square(backend.ops.attention(qkv, layout, 2, RATE)));
          loss = total.dataSync()[0];
          return total;
        }, [qkv]);
        return { loss, gradient: gradient.dataSync() };
      }
      const moved = (place: number, by: number) => measure(values.with(place, values[place] + by)).loss;
      const slopes = values.map((_, place) => (moved(place, 0.01) - moved(place, -0.01)) / 0.02);
      expectClose(measure(values).gradient, slopes, 2e-3);
    });
  });
});
