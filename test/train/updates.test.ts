import { describe, expect, test } from 'vitest';
import { predict, type TrainOptions } from '../../src/index.js';
import { classWeights } from '../../src/train/prepare/training-data.js';
import { RUNTIME, toyRows } from '../support/tiny.js';
import { expectClose, NO_DROPOUT } from '../support/trainer.js';
import { changedWeights, expectRefusal, linesOf, stopAt, tensorsOf, trainToy, weightHashes } from './toy.js';

/** A run stopped after `steps`, at full rates from the start. */
async function after(steps: number, set: TrainOptions['set'] = {}, options?: TrainOptions): Promise<string> {
  const plain = { 'train.maxSteps': 10, 'train.warmup': 0, 'train.logEvery': 1, 'train.weightDecay': 0 };
  return (await trainToy({ ...options, set: { ...plain, ...set }, ...stopAt(steps) })).run;
}

/** After one step, Adam's first moment is a tenth of the gradient. */
function firstGradient(run: string): number[] {
  const moments = Object.entries(tensorsOf(run)).filter(([name]) => name.startsWith('firstMoment/'));
  return moments.flatMap(([, values]) => [...values].map((value) => 10 * value));
}

describe('the optimiser', () => {
  const RATES = {
    'train.learningRate': 0.008,
    'train.layerDecay': 0.5,
    'train.headLearningRate': 0.03,
    'train.taggerLearningRate': 0.05,
  };
  function rateOf(name: string): number {
    const rates = {
      'encoder.embeddings': 0.002,
      'encoder.layers.0': 0.004,
      'encoder.layers.1': 0.008,
      tagger: 0.05,
    };
    return Object.entries(rates).find(([prefix]) => name.startsWith(prefix))?.[1] ?? 0.03;
  }

  test.each([
    [0, 1],
    [0.4, 0.25],
  ])(
    "with a warm-up of %d, Adam's first step moves a weight by %d of its layer's rate",
    async (warmup, share) => {
      const before = tensorsOf(await after(0));
      const moved = tensorsOf(await after(1, { ...RATES, 'train.warmup': warmup }));
      for (const name of Object.keys(weightHashes(await after(0)))) {
        const largest = Math.max(
          ...before[name]!.map((value, index) => Math.abs(moved[name]![index]! - value)),
        );
        expect(largest / rateOf(name), name).toBeCloseTo(share, 2);
      }
    },
  );

  test('weight decay shrinks matrices by rate × decay, and spares tables, biases and norms', async () => {
    const start = await after(0);
    const [before, plain] = [tensorsOf(start), tensorsOf(await after(1, RATES))];
    const decayed = tensorsOf(await after(1, { ...RATES, 'train.weightDecay': 2 }));
    for (const name of Object.keys(weightHashes(start))) {
      const share = /embeddings|category|distance|bias|norm/i.test(name) ? 0 : 2 * rateOf(name);
      const expected = plain[name]!.map((value, index) => value - share * before[name]![index]!);
      expectClose(decayed[name]!, expected, 1e-6, 0, name);
    }
  });

  test('clipping scales the gradient to the limit, and the log has the norm before it', async () => {
    const [free, clipped] = [
      await after(1, { 'train.clipNorm': 0 }),
      await after(1, { 'train.clipNorm': 0.01 }),
    ];
    const norm = Math.hypot(...firstGradient(free));
    expect(norm).toBeGreaterThan(0.1);
    expect(linesOf(clipped, 'train')[0]!.gradientNorm).toBeCloseTo(norm, 4);
    const expected = firstGradient(free).map((value) => (value * 0.01) / norm);
    expectClose(firstGradient(clipped), expected, 0, 1e-4);
  });
});

describe('freezing', () => {
  test.each([
    [false, /^$/],
    [0, /^encoder\.embeddings/],
    [1, /^encoder\.(embeddings|layers\.0)/],
    [true, /^encoder/],
  ])('%s keeps the bits of %s and trains the rest', async (freeze, frozen) => {
    const before = weightHashes(await after(0));
    const run = await after(2, { 'encoder.freeze': freeze, 'train.weightDecay': 0.1 });
    const trained = { ...weightHashes(run), ...(freeze !== false && weightHashes(run, 'frozen')) };
    expect(changedWeights(before, trained)).toEqual(Object.keys(before).filter((name) => !frozen.test(name)));
  });

  test('more layers than there are is refused', async () => {
    await expectRefusal(
      after(1, { 'encoder.freeze': 3 }),
      'encoder.freeze is 3, but the encoder has 2 layers',
    );
  });
});

test.each(['normalized', 'averaged'])(
  'uneven passes give the losses and gradient of one, with the %s target',
  async (target) => {
    const set = {
      ...NO_DROPOUT,
      'loss.target': target,
      'loss.classWeights': { negative: 5 },
      'loss.lambda': 1,
      'train.clipNorm': 0,
    };
    const [whole, split] = [await after(1, set), await after(1, { ...set, 'train.accumulationSteps': 3 })];
    const { crossEntropy, dictionaryLoss } = linesOf(whole, 'train')[0]!;
    expect(dictionaryLoss).toBeGreaterThan(0);
    expect(linesOf(split, 'train')).toMatchObject([
      { crossEntropy: expect.closeTo(crossEntropy, 5), dictionaryLoss: expect.closeTo(dictionaryLoss, 5) },
    ]);
    expectClose(firstGradient(split), firstGradient(whole), 0, 1e-5);
  },
);

describe('class weights', () => {
  const labels = ['negative', 'neutral', 'positive'];
  const rows = ['negative', 'neutral', 'neutral', 'neutral', 'neutral', 'positive'];

  test('are ones, inverse frequencies, or given by any spelling of a label', () => {
    expect(classWeights('none', labels, rows)).toEqual([1, 1, 1]);
    expect(classWeights('balanced', labels, rows)).toEqual([2, 0.5, 2]);
    expect(classWeights({ Bearish: 3 }, labels, rows)).toEqual([3, 1, 1]);
    expect(() => classWeights({ good: 3 }, labels, rows)).toThrow('"good", but the labels are negative,');
  });

  test('make the cross-entropy a weighted mean', async () => {
    const data = toyRows(8);
    const set = { ...NO_DROPOUT, 'data.validationShare': 0, 'train.batchSize': data.length, 'train.join': 0 };
    const untrained = await predict({ ...RUNTIME, model: await after(0, set, { data }), data });
    let [sum, total] = [0, 0];
    data.forEach(({ label }, row) => {
      const weight = label === 'negative' ? 9 : 1;
      sum -= weight * Math.log(untrained[row]!.probabilities![label]!);
      total += weight;
    });
    const run = await after(1, { ...set, 'loss.classWeights': { negative: 9 } }, { data });
    expect(linesOf(run, 'train')[0]!.crossEntropy).toBeCloseTo(sum / total, 5);
  });
});
