import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { evaluate, predict, train } from '../../src/index.js';
import { STORED_PREDICTIONS, STORED_ROWS, STORED_RUN } from '../fixtures/stored-run.js';
import { scratchFolder } from '../support/machine.js';
import { RUNTIME, toyRows } from '../support/tiny.js';
import { expectClose } from '../support/trainer.js';

async function expectStoredPredictions(model: string, expected = STORED_PREDICTIONS) {
  const predictions = await predict({ ...RUNTIME, model, data: STORED_ROWS });
  expect(predictions).toMatchObject(expected.map(({ prediction }) => ({ prediction })));
  // Logarithms, since a confident model hides a change in its probabilities.
  const logs = (rows: { probabilities: Record<string, number> | null }[]) =>
    rows.flatMap(({ probabilities }) => Object.values(probabilities!).map(Math.log));
  expectClose(logs(predictions), logs(expected), 1e-3);
}

test('a run of format 1 predicts as it did', () => expectStoredPredictions(STORED_RUN));

test.each([
  [2, 'is calibrated'],
  [3, 'was stopped with its adapters unmerged'],
])('a run of format %i, which %s, predicts as it did', (format) => {
  const run = packageFile(`test/fixtures/run-format-${format}`);
  return expectStoredPredictions(run, JSON.parse(readFileSync(`${run}/expected-predictions.json`, 'utf8')));
});

test('a run of format 1 evaluates, and still knows the texts that it saw', async () => {
  const unseen = STORED_PREDICTIONS.slice(2);
  expect(await evaluate({ ...RUNTIME, model: STORED_RUN, data: STORED_ROWS })).toMatchObject({
    count: unseen.length,
    accuracy: unseen.filter(({ label, prediction }) => label === prediction).length / unseen.length,
    setAside: { seen: 2, unusable: 0 },
  });
});

test('a run of format 1 serves as --init', async () => {
  const set = { train: { maxSteps: 1, calibrate: false, learningRate: 1e-9, headLearningRate: 1e-9 } };
  const { run } = await train({
    ...RUNTIME,
    init: STORED_RUN,
    data: toyRows(20, 7),
    out: scratchFolder(),
    set,
  });
  await expectStoredPredictions(run);
});
