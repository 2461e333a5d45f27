import { appendFileSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { prepareGroup, prepareTorch } from '../../src/backend/torch/setup/setup.js';
import { packageFile } from '../../src/base/paths.js';
import { ablate, loadModel, type OwnLoss, readSweep, train, writeRunReport } from '../../src/index.js';
import { RUNTIME_FLAGS, trainArguments } from '../support/cli.js';
import { scratchFolder } from '../support/machine.js';
import { srun } from '../support/ranks.js';
import { RUNTIME, toyRows, writeRows } from '../support/tiny.js';
import { expectClose, NO_DROPOUT } from '../support/trainer.js';
import { expectRefusal, linesOf, listener, outcomeOf, RESUMABLE, stopAt, toyOptions } from '../train/toy.js';

beforeAll(async () => void (await prepareGroup(await prepareTorch({ cuda: false }), {})), 300_000);

/** A copy of the example that leaves a file beside it when it is loaded. */
function exampleCopy() {
  const file = join(scratchFolder(), 'ordinal.mjs');
  const trace = `import { writeFileSync } from 'node:fs'; writeFileSync(${JSON.stringify(`${file}.loaded`)}, '');\n`;
  writeFileSync(file, trace + readFileSync(packageFile('examples/ordinal-loss.mjs'), 'utf8'));
  return file;
}

/** It reads every input, compares a text's entities, and would be NaN in a row without tokens. */
const apart: OwnLoss = {
  name: 'apart',
  value({ tf, attention, dictionaryAttention, tokenMask, dictionaryWords, distances, textIds }) {
    const sameText = tf.cast(tf.equal(tf.expandDims(textIds, 1), textIds), 'float32');
    const overlap = tf.sum(tf.mul(tf.matMul(attention!, attention!, false, true), sameText), 1);
    const reach = tf.sum(tf.mul(dictionaryAttention!, tf.add(tf.abs(distances), dictionaryWords)), 1);
    return tf.add(overlap, tf.div(reach, tf.sum(tokenMask, 1)));
  },
};

const EACH_STEP = { ...NO_DROPOUT, 'train.logEvery': 1, 'train.maxSteps': 5, 'train.headLearningRate': 1e-3 };
const figures = (run: string) =>
  linesOf(run, 'train').flatMap((line) => [line.apartLoss ?? 0, line.ordinalLoss!, line.gradientNorm]);

test('captured steps, with their padding, and split ones give the same terms and gradients', async () => {
  const loss = [apart, exampleCopy()];
  const run = (set: object) =>
    train(toyOptions({ loss, set: { ...EACH_STEP, 'train.batchSize': 16, ...set } }));
  const [plain, split] = [await run({}), await run({ 'train.accumulationSteps': 3 })];
  const captured = await run({ 'runtime.capture': 'strict' });
  expect(captured.capturedSteps).toBe(5);
  for (const other of [split, captured]) expectClose(figures(other.run), figures(plain.run), 1e-4);
  await writeRunReport(plain.run);
  expect(readFileSync(join(plain.run, 'figures/own-losses.svg'), 'utf8')).toMatch(/apartLoss.*ordinalLoss/s);
});

test('with adapters, every precision gives nearly the same terms', async () => {
  const set = { ...EACH_STEP, 'encoder.adapters': 4, 'train.maxSteps': 2 };
  const loss = [apart, exampleCopy()];
  const exact = figures((await train(toyOptions({ loss, set }))).run);
  for (const precision of ['bf16', 'fp16', 'int8'] as const)
    expectClose(figures((await train(toyOptions({ loss, set, precision }))).run), exact, 0, 0.05, precision);
});

test('two ranks that are given the module train as one process does', async () => {
  const loss = [exampleCopy()];
  const options = toyOptions({ loss, set: EACH_STEP });
  options.data = writeRows(join(dirname(options.out), 'train.jsonl'), toyRows(20));
  const args = [...trainArguments(options), '--loss', loss[0]!, ...RUNTIME_FLAGS];
  for (const { code, stderr } of await Promise.all(await srun([args, args]))) expect(code, stderr).toBe(0);
  const alone = await train({ ...options, out: `${options.out}-alone` });
  expectClose(figures(options.out), figures(alone.run), 1e-4);
});

test('a run resumes with its own settings, but only if the same code is named again', async () => {
  const [file, set] = [exampleCopy(), { ...RESUMABLE, 'loss.terms.ordinal.weight': 2 }];
  const whole = await train(toyOptions({ loss: [file], set }));
  const { run } = await train(toyOptions({ loss: [file], set, ...stopAt(8) }));
  const again = { ...RUNTIME, data: toyRows(30), out: run, resume: true };
  await expectRefusal(train(again), 'Name its module with --loss');
  const edited = exampleCopy();
  await expectRefusal(train({ ...again, loss: [edited] }), 'loss.terms was');
  await train({ ...again, loss: [file] });
  expect(outcomeOf(run)).toEqual(outcomeOf(whole.run));
});

test('workers sweep its settings, and an edit makes new arms', async () => {
  const loss = [exampleCopy()];
  const base = toyOptions({ loss, set: { 'encoder.freeze': true } });
  const grid = { 'loss.terms.ordinal.weight': [0, 5] };
  const options = { ...base, grid, seeds: 1, controls: false, baselines: false };
  await ablate({ ...options, shard: { index: 0, count: 2 } });
  const { winner } = await ablate({ ...options, shard: { index: 1, count: 2 } });
  const [off, on] = readSweep(base.out).cells.map((cell) => {
    const line = cell.status === 'done' ? cell.curve[0]! : undefined;
    return line?.type === 'train' ? line.loss / line.ordinalLoss! : NaN;
  });
  expect(on! - off!).toBeGreaterThan(4);

  const winning = { ...RUNTIME, config: winner!.config, out: `${base.out}-winner` };
  await expectRefusal(train(winning), 'Name its module with --loss');
  expect(linesOf((await train({ ...winning, loss })).run, 'train')[0]).toHaveProperty('ordinalLoss');

  await expectRefusal(
    ablate({ ...options, grid: { 'loss.terms.ordinal.wieght': [1] } }),
    'has weight, power',
  );
  appendFileSync(loss[0]!, '// edited\n');
  expect((await ablate(options)).cells.ran).toBe(2);
});

test('nothing that a run or a config holds loads code', async () => {
  const [own, foreign] = [exampleCopy(), exampleCopy()];
  const { run } = await train(toyOptions({ loss: [own], ...stopAt(1) }));
  const config = join(run, 'config.yaml');
  const stored = readFileSync(config, 'utf8');
  expect(stored).not.toContain('.mjs');
  writeFileSync(config, stored.replace(/code: .*/, `code: ${foreign}`));
  await expectRefusal(train({ ...RUNTIME, data: toyRows(30), out: run, resume: true }), '--loss');
  await expectRefusal(train(toyOptions({ config })), '--loss');
  (await loadModel(run, RUNTIME)).dispose();
  const next = await train(toyOptions({ init: run }));
  expect(linesOf(next.run, 'train')[0]).not.toHaveProperty('ordinalLoss');
  for (const set of [
    { 'loss.terms.a.module': foreign },
    { 'loss.terms': foreign },
    { 'loss.terms.constructor.a': 1 },
  ])
    await expectRefusal(train(toyOptions({ set })), 'loss.terms');
  expect([own, foreign].map((file) => existsSync(`${file}.loaded`))).toEqual([true, false]);
});

test.each<[string, OwnLoss['value']]>([
  ['reads a tensor back', ({ logits }) => logits.sum(1).mul(logits.dataSync().length)],
  ['makes one from an array', ({ logits }) => logits.mul([1, 2, 3]).sum(1)],
  ['the same numbers at each step', ({ logits }) => logits.sum(1).mul(Math.random())],
])('a term is not captured if it fails on: %s', async (cause, value) => {
  const loss = [{ name: 'odd', value }];
  const attempt = train(toyOptions({ loss, set: { 'runtime.capture': 'strict' } }));
  await expect(attempt).rejects.toThrow(new RegExp(`cannot be captured: the loss term odd .*${cause}`));
  const { notices, onEvent } = listener();
  expect(await train(toyOptions({ loss, onEvent }))).toMatchObject({ status: 'completed', capturedSteps: 0 });
  expect(notices.join()).not.toContain('odd');
});

test.each<[string, Partial<OwnLoss>]>([
  ['needs the op Atan, which the torch backend lacks', { value: ({ logits }) => logits.atan().sum(1) }],
  ['here of shape [29], but has the shape []', { value: ({ logits }) => logits.mean() }],
  ['but is no tensor', { value: () => undefined }],
  ['it has no gradient', { value: ({ labels }) => labels.sum(1) }],
  ['odd failed: Cannot read', { value: ({ constants }) => constants.none!.sum(1) }],
  ['its constant costs must be', { constants: () => ({ costs: [[1, 2], [3]] }) }],
  ['must be in camel case', { name: 'my loss' }],
  ['a built-in term is called dictionary', { name: 'dictionary' }],
  ['its settings must be numbers', { settings: { weight: NaN } }],
])('a mistake is refused before anything is written: %s', async (message, term) => {
  const options = toyOptions({ loss: [{ name: 'odd', value: ({ logits }) => logits.sum(1), ...term }] });
  await expectRefusal(train(options), message);
  expect(existsSync(join(options.out, 'run.json'))).toBe(false);
});

test('a module that is missing, broken or empty is named, and so is a term that is not finite', async () => {
  const file = join(scratchFolder(), 'term.mjs');
  await expectRefusal(train(toyOptions({ loss: [file] })), file);
  for (const [source, message] of [
    ['throw new Error("oops")', 'cannot be loaded: oops'],
    ['export const a = 1', 'default export'],
  ]) {
    writeFileSync(file, source!);
    await expectRefusal(train(toyOptions({ loss: [file] })), message!);
  }
  const loss: OwnLoss[] = [
    { name: 'entropy', value: ({ attention }) => attention!.mul(attention!.log()).sum(1) },
  ];
  await expect(train(toyOptions({ loss }))).rejects.toThrow('Check entropyLoss for the log');
});
