import * as tf from '@tensorflow/tfjs';
import { expect, test } from 'vitest';
import { type AdamWStep, coreAdamW } from '../../src/backend/adamw.js';
import { binding, observed } from '../../src/backend/torch/aten.js';
import { seededRandom } from '../../src/base/random.js';
import { openKernels } from '../support/trainer.js';

const [WORDS, WIDTH] = [2 ** 14, 260];

test.each([
  { weightDecay: 0, wordsAStep: 300, gathers: true },
  { weightDecay: 0, wordsAStep: 30_000, gathers: false },
  { weightDecay: 0.1, wordsAStep: 300, gathers: false },
])('a word table is updated as the formula says: %o', async ({ weightDecay, wordsAStep, gathers }) => {
  const backend = await openKernels('cpu', 'fp32');
  const live = binding.liveTensors();
  const calls = new Set<string>();

  function tableAfterSteps(update: (step: AdamWStep) => tf.Tensor) {
    const random = seededRandom('words');
    const [master, firstMoment, secondMoment] = [1, 0, 0].map((value) =>
      backend.tidy(() => tf.variable(tf.fill([WORDS, WIDTH], value))),
    );
    // Each step has other words, so those of earlier steps move by their moments alone.
    for (const step of [1, 2, 3]) {
      const values = new Float32Array(WORDS * WIDTH);
      for (let word = 0; word < wordsAStep; word++)
        values[Math.floor(random() * values.length)] = random() - 0.5;
      backend.tidy(() => {
        const gradient = tf.tensor(values, [WORDS, WIDTH]);
        const slots = [{ master, working: master, firstMoment, secondMoment, gradient }];
        update({
          groups: [{ slots, learningRate: 0.1, weightDecay }],
          ...{ stepNumber: tf.scalar(step), rateFactor: tf.scalar(1), clipNorm: 1 },
        });
      });
    }
    const table = master.dataSync();
    tf.dispose([master, firstMoment, secondMoment]);
    return table;
  }

  const expected = tableAfterSteps(coreAdamW);
  const actual = observed(
    (name) => calls.add(name),
    () => tableAfterSteps((step) => backend.adamW(step)),
  );
  expect(actual.findIndex((value, place) => !(Math.abs(value - expected[place]) < 1e-5))).toBe(-1);
  expect(actual.some((value) => value > 1.1)).toBe(true);
  expect(calls.has('index_copy_')).toBe(gathers);
  expect(binding.liveTensors()).toBe(live);
});
