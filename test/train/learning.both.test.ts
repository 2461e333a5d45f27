import { expect, test } from 'vitest';
import { evaluate } from '../../src/index.js';
import { BACKEND, RUNTIME, toyRows } from '../support/tiny.js';
import { changedWeights, outcomeOf, trainToy } from './toy.js';

test('it learns the toy task, even where the entities of a text differ in label', async () => {
  const set = { 'train.maxSteps': 160, 'train.batchSize': 16, 'train.validateEvery': 80 };
  const result = await trainToy({ data: toyRows(300), set });
  expect(result).toMatchObject({ status: 'completed', steps: 160, backend: BACKEND, device: 'cpu' });

  const scores = await evaluate({ ...RUNTIME, model: result.run, data: toyRows(100, 1) });
  expect(scores.macroF1).toBeGreaterThan(0.95);
  // A model blind to the entity gets at most half of these.
  expect(scores.conflicting!.accuracy).toBeGreaterThan(0.9);
});

test('a seed repeats bit for bit, and another changes every weight that is trained', async () => {
  const outcome = async (seed: number) =>
    outcomeOf((await trainToy({ set: { 'train.seed': seed, 'train.maxSteps': 3 } })).run);
  const [first, again, other] = [await outcome(1), await outcome(1), await outcome(2)];
  expect(again).toEqual(first);
  expect(changedWeights(first.last, other.last)).toEqual(Object.keys(first.last));
});
