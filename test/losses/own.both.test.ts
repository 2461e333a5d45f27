import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { type OwnLoss, predict, train } from '../../src/index.js';
import { scratchFolder } from '../support/machine.js';
import { RUNTIME, toyRows } from '../support/tiny.js';
import { expectClose, NO_DROPOUT } from '../support/trainer.js';
import { linesOf, toyOptions } from '../train/toy.js';

const set = { ...NO_DROPOUT, 'train.logEvery': 1, 'train.maxSteps': 4 };

test('cross-entropy as an added term trains as a doubled loss does', async () => {
  const again: OwnLoss = {
    name: 'again',
    value: ({ tf, logits, labels }) => tf.neg(tf.sum(tf.mul(labels, tf.logSoftmax(logits)), 1)),
  };
  const common = { ...set, 'train.accumulationSteps': 2, 'train.clipNorm': 0, 'model.tagger': false };
  const own = await train(toyOptions({ loss: [again], set: { ...common, 'loss.lambda': 2 } }));
  const plain = await train(toyOptions({ set: { ...common, 'loss.lambda': 1 } }));
  const [lines, expected] = [own, plain].map(({ run }) => linesOf(run, 'train'));
  expect(lines).toHaveLength(4);
  lines!.forEach(({ againLoss, loss, gradientNorm }, step) => {
    const other = expected![step]!;
    expectClose(
      [againLoss!, loss / 2, gradientNorm / 2],
      [other.crossEntropy, other.loss, other.gradientNorm],
      1e-3,
    );
  });
});

test("the example's term is the expected distance that predict's probabilities give", async () => {
  const data = toyRows(12);
  const still = { 'train.maxSteps': 1, 'train.batchSize': 64, 'data.validationShare': 0, 'train.join': 0 };
  const rates = {
    'train.learningRate': 1e-12,
    'train.headLearningRate': 1e-12,
    'loss.terms.ordinal.power': 3,
  };
  const loss = [packageFile('examples/ordinal-loss.mjs')];
  const { run } = await train(toyOptions({ data, loss, set: { ...set, ...still, ...rates } }));
  const order = ['negative', 'neutral', 'positive'];
  const distances = (await predict({ model: run, data, ...RUNTIME })).flatMap(({ probabilities }, row) =>
    order.map((label, at) => probabilities![label]! * Math.abs(at - order.indexOf(data[row]!.label)) ** 3),
  );
  expect(linesOf(run, 'train')[0]!.ordinalLoss).toBeCloseTo(
    distances.reduce((a, b) => a + b) / data.length,
    4,
  );
});

test("the manual's focal loss is the cross-entropy at γ = 0", async () => {
  const file = join(scratchFolder(), 'focal.mjs');
  writeFileSync(file, /```js\n(.*?)```/s.exec(readFileSync(packageFile('docs/losses.md'), 'utf8'))![1]!);
  const { run } = await train(toyOptions({ loss: [file], set: { 'loss.terms.focal.gamma': 0 } }));
  const { focalLoss, crossEntropy } = linesOf(run, 'train')[0]!;
  expect(focalLoss).toBeCloseTo(crossEntropy, 5);
});
