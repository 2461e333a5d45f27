import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { seededRandom } from '../../src/base/random.js';
import { evaluate, predict } from '../../src/index.js';
import { likeliest } from '../../src/infer/engines/engine.js';
import { fitTemperature, tempered } from '../../src/train/calibration.js';
import { RUNTIME, toyRows } from '../support/tiny.js';
import { expectClose } from '../support/trainer.js';
import { linesOf, parseLines, trainToy, weightHashes } from './toy.js';

const softmax = (logits: number[]) =>
  logits.map((logit) => 1 / logits.reduce((sum, other) => sum + Math.exp(other - logit), 0));

test.each([0.5, 1, 3])('finds the temperature %d that labels were drawn at', (temperature) => {
  const random = seededRandom('calibration');
  const outcomes = Array.from({ length: 4000 }, () => {
    const logits = [0, 1, 2].map(() => 6 * random());
    let left = random();
    const truth = softmax(logits).findIndex((probability) => (left -= probability) < 0);
    return { truth, probabilities: softmax(logits.map((logit) => logit * temperature)) };
  });
  expect(Math.abs(fitTemperature(outcomes) / temperature - 1)).toBeLessThan(0.05);
});

test('few rows, or rows that are all right, give no extreme temperature', () => {
  const rows = (count: number, truth: number) =>
    Array.from({ length: count }, () => ({ truth, probabilities: [0.8, 0.1, 0.1] }));
  expect(fitTemperature(rows(3, 0))).toBeGreaterThan(0.75);
  expect(fitTemperature(rows(1, 1))).toBeLessThan(1.5);
  expect(tempered([0.8, 0.1, 0.1], fitTemperature(rows(100, 0)))[0]).toBeLessThan(0.999);
});

test('on any rows it keeps the predictions and never raises the cross-entropy', () => {
  const logits = fc.array(fc.integer({ min: -150, max: 150 }), { minLength: 3, maxLength: 3 });
  const row = fc.record({
    truth: fc.nat(2),
    probabilities: logits.map((all) => softmax(all).map(Math.fround)),
  });
  fc.assert(
    fc.property(fc.array(row, { minLength: 1 }), (outcomes) => {
      const temperature = fitTemperature(outcomes);
      const surprise = (at: number) =>
        outcomes.reduce(
          (sum, { truth, probabilities }) => sum - Math.log(tempered(probabilities, at)[truth]!),
          0,
        );
      expect(surprise(temperature)).toBeLessThanOrEqual(surprise(1) + 1e-5);
      for (const { probabilities } of outcomes)
        expect(likeliest(tempered(probabilities, temperature))).toBe(likeliest(probabilities));
    }),
    { seed: 1 },
  );
});

test("a run scores, reports and lists its validation rows at its best checkpoint's temperature", async () => {
  const validation = toyRows(30, 1);
  const set = { 'train.maxSteps': 12, 'train.validateEvery': 4 };
  const result = await trainToy({ validation, set });
  const raw = await trainToy({ validation, set: { ...set, 'train.calibrate': false } });
  expect(raw.temperature).toBe(1);
  expect(weightHashes(result.run, 'best')).toEqual(weightHashes(raw.run, 'best'));
  expect(linesOf(result.run, 'validation')).toEqual(linesOf(raw.run, 'validation'));
  expect(result.validation!.crossEntropy).toBeLessThan(raw.validation!.crossEntropy - 1e-3);

  const scoring = { ...RUNTIME, model: result.run, data: validation };
  const { crossEntropy } = await evaluate({ ...scoring, includeSeen: true });
  expect(crossEntropy).toBeCloseTo(result.validation!.crossEntropy, 5);
  const rows = parseLines<{ probabilities: object }>(
    readFileSync(join(result.run, 'validation.jsonl'), 'utf8'),
  );
  expect(rows).toMatchObject(validation);
  const numbers = (lines: { probabilities: object | null }[]) =>
    lines.flatMap(({ probabilities }) => Object.values(probabilities!));
  expectClose(numbers(rows), numbers(await predict(scoring)), 1e-5);
});
