import { expect, test } from 'vitest';
import { train } from '../../src/index.js';
import { BACKEND } from '../support/tiny.js';
import { outcomeOf, RESUMABLE, stopAt, toyOptions, trainToy } from './toy.js';

const precisions = BACKEND === 'torch' ? (['fp32', 'bf16', 'fp16'] as const) : (['fp32'] as const);

test.each(precisions)('in %s, a run aborted again and again ends as the unbroken one', async (precision) => {
  const unbroken = await trainToy({ precision, set: RESUMABLE });
  const options = toyOptions({ precision, set: RESUMABLE });
  // Before any step, with a validation due, inside an epoch, and after the last step.
  for (const step of [0, 5, 8, 14]) {
    const stopped = await train({ ...options, resume: true, ...stopAt(step) });
    expect(stopped).toMatchObject({ status: 'interrupted', steps: step, precision });
  }
  const resumed = await train({ ...options, resume: true });

  const { bestStep, validation } = unbroken;
  expect(resumed).toMatchObject({ status: 'completed', steps: 14, bestStep, validation });
  expect(outcomeOf(resumed.run)).toEqual(outcomeOf(unbroken.run));
});
