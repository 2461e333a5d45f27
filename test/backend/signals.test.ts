import { Session } from 'node:inspector/promises';
import * as tf from '@tensorflow/tfjs';
import { expect, test } from 'vitest';
import { seededRandom } from '../../src/base/random.js';
import { openKernels } from '../support/trainer.js';

// Ctrl-C can arrive in the middle of any kernel. V8's profiler sends thousands of signals a second.
test('large fp32 products and their gradients are unharmed by signals', async () => {
  const backend = await openKernels('cpu', 'fp32');
  const random = seededRandom('signals');
  const values = new Float32Array(768 * 768).map(random);
  const sums = () =>
    backend.tidy(() => {
      const [x, weight] = [0, 1].map(() => tf.tensor(values, [768, 768]));
      const gradients = backend.gradients(
        () => tf.sum(tf.square(backend.ops.linear(x, { weight }))),
        [x, weight],
      );
      return gradients.map((gradient) => tf.sum(gradient).dataSync()[0]);
    });
  const expected = sums();

  const profiler = new Session();
  profiler.connect();
  await profiler.post('Profiler.enable');
  await profiler.post('Profiler.setSamplingInterval', { interval: 200 });
  await profiler.post('Profiler.start');
  const results = Array.from({ length: 30 }, sums);
  await profiler.post('Profiler.stop');
  expect(results).toEqual(Array(30).fill(expected));
});
