import { describe, expect, test } from 'vitest';
import { evaluate, type ProgressEvent, train, TrainingError } from '../../src/index.js';
import { RUNTIME, toyRows } from '../support/tiny.js';
import { fileHashes, linesOf, stopAt, toyOptions, trainToy, weightHashes } from './toy.js';

const stepsOf = (lines: { step: number }[]) => lines.map(({ step }) => step);

describe('metrics.jsonl', () => {
  const data = toyRows(30).slice(0, 20);
  const validation = toyRows(5, 1);
  const set = { 'train.maxSteps': null, 'train.epochs': 2, 'train.warmup': 1 / 3, 'loss.lambda': 0.5 };

  test('has the two losses apart, the scheduled rate, and a validation each epoch, as the events do', async () => {
    const events: ProgressEvent[] = [];
    const onEvent = (event: ProgressEvent) => void events.push(event);
    const { run, steps } = await trainToy({
      data,
      validation,
      onEvent,
      set: { ...set, 'train.logEvery': 1 },
    });

    expect(steps).toBe(6);
    const lines = linesOf(run, 'train');
    expect(lines.map(({ learningRate }) => learningRate / 0.005)).toEqual([0.5, 1, 1, 0.75, 0.5, 0.25]);
    for (const { loss, crossEntropy, dictionaryLoss, taggingLoss } of lines) {
      expect(Math.min(crossEntropy, dictionaryLoss, taggingLoss!)).toBeGreaterThan(0);
      expect(loss).toBeCloseTo(crossEntropy + 0.5 * dictionaryLoss + 0.02 * taggingLoss!, 10);
    }
    expect(linesOf(run, 'validation')).toMatchObject([
      { step: 3, epoch: 1 },
      { step: 6, epoch: 2 },
    ]);
    expect(events.filter(({ type }) => type === 'train')).toEqual(lines);
    const progress = events.flatMap((event) =>
      event.type === 'progress' ? `${event.done}/${event.total}` : [],
    );
    expect(progress).toEqual(['0/6', '1/6', '2/6', '3/6', '4/6', '5/6', '6/6']);
  });

  test('holds means over the steps since the line before', async () => {
    const logged = async (every: number) =>
      linesOf((await trainToy({ data, validation, set: { ...set, 'train.logEvery': every } })).run, 'train');
    const [each, means] = [await logged(1), await logged(2)];
    expect(stepsOf(means)).toEqual([2, 3, 4, 6]);
    for (const key of ['crossEntropy', 'dictionaryLoss', 'gradientNorm'] as const) {
      const [a, b, c, d, e, f] = each.map((line) => line[key]);
      expect(means.map((line) => line[key])).toEqual([(a! + b!) / 2, c, d, (e! + f!) / 2]);
    }
  });
});

describe('early stopping', () => {
  // Rates too small to move a float32, so no validation beats the first.
  const still = { learningRate: 1e-30, headLearningRate: 1e-30, maxSteps: 12, validateEvery: 2 };
  const settings = (more: object) =>
    Object.fromEntries(Object.entries({ ...still, ...more }).map(([key, value]) => [`train.${key}`, value]));

  test.each([
    [{ patience: 2, warmup: 0 }, 'stoppedEarly', 6],
    [{ patience: 2, warmup: 0.5 }, 'stoppedEarly', 10],
    [{ patience: 0, warmup: 0 }, 'completed', 12],
  ])('with %o the run is %s at step %d', async (more, status, steps) => {
    expect(await trainToy({ set: settings(more) })).toMatchObject({ status, steps, bestStep: 2 });
  });

  test('keeps its count across a resume', async () => {
    const options = toyOptions({ set: settings({ patience: 2, warmup: 0 }) });
    await train({ ...options, ...stopAt(5) });
    expect(await train({ ...options, resume: true })).toMatchObject({ status: 'stoppedEarly', steps: 6 });
  });
});

describe('checkpoints', () => {
  test('best has the weights of the best validation, and last those of the end', async () => {
    // With wrong labels, validation gets worse as the model learns.
    const wrong: Record<string, string> = { positive: 'negative', negative: 'neutral', neutral: 'positive' };
    const validation = toyRows(20, 1).map((row) => ({ ...row, label: wrong[row.label]! }));
    const options = {
      validation,
      set: { 'train.maxSteps': 20, 'train.validateEvery': 2, 'train.calibrate': false },
    };
    const result = await trainToy(options);

    const lines = linesOf(result.run, 'validation');
    const top = (some: typeof lines) =>
      some.toSorted((a, b) => b.macroF1 - a.macroF1 || a.crossEntropy - b.crossEntropy)[0]!;
    expect(lines.map(({ best }) => best)).toEqual(
      lines.map((line, at) => line === top(lines.slice(0, at + 1))),
    );
    const best = top(lines);
    expect(best.step).toBeLessThan(20);
    expect(result).toMatchObject({ bestStep: best.step, validation: { macroF1: best.macroF1 } });
    const stopped = await trainToy({ ...options, ...stopAt(best.step) });
    expect(weightHashes(result.run, 'best')).toEqual(weightHashes(stopped.run, 'last'));

    const scoring = { ...RUNTIME, model: result.run, data: validation, includeSeen: true };
    expect((await evaluate(scoring)).crossEntropy).toBeCloseTo(best.crossEntropy, 6);
    expect((await evaluate({ ...scoring, checkpoint: 'last' })).crossEntropy).toBeCloseTo(
      lines.at(-1)!.crossEntropy,
      6,
    );
  });

  test('without validation, the last weights are the best', async () => {
    const result = await trainToy({ set: { 'data.validationShare': 0 } });
    expect(result).toMatchObject({ bestStep: 2, validation: null, entitiesPerSecond: null });
    expect(weightHashes(result.run, 'best')).toEqual(weightHashes(result.run, 'last'));
  });

  test('a loss that is not finite stops the run and leaves the checkpoint byte for byte', async () => {
    const set = { 'train.learningRate': 1e30, 'train.maxSteps': 10, 'train.checkpointSeconds': 0 };
    const options = toyOptions({ set });
    await train({ ...options, ...stopAt(1) });
    const before = fileHashes(options.out);

    const diverging = train({ ...options, resume: true });
    await expect(diverging).rejects.toThrow(TrainingError);
    await expect(diverging).rejects.toThrow(/loss of step 2 is not finite.*lower train\.learningRate/);
    expect(fileHashes(options.out)).toEqual(before);
  });
});
