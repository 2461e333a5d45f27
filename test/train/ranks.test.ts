import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as tf from '@tensorflow/tfjs';
import { beforeAll, expect, test } from 'vitest';
import { prepareGroup, prepareTorch } from '../../src/backend/torch/setup/setup.js';
import { train, type TrainOptions } from '../../src/index.js';
import { readState } from '../../src/train/checkpoint.js';
import { sampleTrainer } from '../../src/train/sample.js';
import { seedStep } from '../../src/train/step.js';
import { expectFailure, RUNTIME_FLAGS, trainArguments } from '../support/cli.js';
import { setVariables } from '../support/machine.js';
import { beforeStep, srun, torchrun } from '../support/ranks.js';
import { toyRows, writeRows } from '../support/tiny.js';
import { expectClose, NO_DROPOUT, openKernels } from '../support/trainer.js';
import { expectRefusal, linesOf, outcomeOf, tensorsOf, toyOptions } from './toy.js';

beforeAll(async () => void (await prepareGroup(await prepareTorch({ cuda: false }), {})), 300_000);

/** 17 entities in batches of 8: every third step has one entity, so all ranks but one have none. */
function job(set: TrainOptions['set'] = {}) {
  const rates = { 'train.learningRate': 1e-4, 'train.headLearningRate': 1e-3 };
  const steps = { 'train.maxSteps': 8, 'train.logEvery': 1, 'train.checkpointSeconds': 0 };
  const options = toyOptions({ set: { ...NO_DROPOUT, ...rates, ...steps, ...set } });
  const file = (name: string, rows: object[]) => writeRows(join(dirname(options.out), name), rows);
  const data = file('train.jsonl', toyRows(20).slice(0, 17));
  const validation = file('validation.jsonl', toyRows(5, 1));
  const all = { ...options, data, validation };
  const args = [...trainArguments(all), '--validation', validation, ...RUNTIME_FLAGS];
  return { options: all, out: options.out, args, file };
}

/** Softmax ignores the keys' bias. Its gradient is rounding noise, which AdamW scales up as it would any other. */
function effective(name: string, values: Float32Array): Float32Array {
  return name.endsWith('qkv.bias') ? values.fill(0, values.length / 3, (2 * values.length) / 3) : values;
}

async function expectAsAlone({ options, out }: ReturnType<typeof job>) {
  const { run: alone } = await train({ ...options, out: `${out}-alone` });
  for (const checkpoint of ['last', 'best'] as const) {
    const actual = tensorsOf(out, checkpoint);
    for (const [name, values] of Object.entries(tensorsOf(alone, checkpoint)))
      expectClose(effective(name, actual[name]!), effective(name, values), 1e-5, 0, name);
  }
  // AdamW hides a gradient's scale, so the weights alone would pass with a mean in place of a sum.
  for (const type of ['train', 'validation'] as const) {
    const figures = (run: string) =>
      linesOf(run, type).flatMap((line) => Object.values(line).slice(1).map(Number));
    expectClose(figures(out), figures(alone), 1e-5, 0, type);
  }
  expect(readdirSync(out)).toEqual(readdirSync(alone));
}

const signal = (name: string) => `process.kill(process.pid, '${name}');`;

test('two ranks under torchrun give the weights, losses and scores of one process, and one of them reports', async () => {
  const run = job({ 'train.accumulationSteps': 2, 'loss.classWeights': { negative: 3 } });
  const { code, stdout, stderr } = await torchrun(2, [...run.args, '--json']);
  expect(code, stderr).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({ status: 'completed', steps: 8, run: run.out });
  expect(stderr.match(/^(Backend|Saving to|Epoch 1) /gm)).toEqual(['Backend ', 'Saving to ', 'Epoch 1 ']);
  await expectAsAlone(run);
});

test('two ranks train both passes over unlabelled rows as one process does', async () => {
  const run = job();
  const unlabelled = run.file('pool.jsonl', toyRows(10, 2));
  const args = [...run.args, '--unlabelled', unlabelled];
  const ranks = await Promise.all(await srun([args, args]));
  expect(
    ranks.map(({ code }) => code),
    ranks[0]!.stderr,
  ).toEqual([0, 0]);
  await expectAsAlone({ ...run, options: { ...run.options, ...{ unlabelled } } });
});

test('a killed rank stops the other, and three ranks with rehearsed graphs resume the run', async () => {
  const run = job({ 'loss.target': 'averaged', 'loss.lambda': 1, 'train.accumulationSteps': 2 });
  const { code, stderr } = await torchrun(2, run.args, beforeStep(1, 4, signal('SIGKILL')));
  expect(code).toBe(1);
  expect(stderr).toMatch(/^error: Rank 0 stops, as another rank has died .*--resume\.$/m);
  expect(readState(run.out, 'last')!.step).toBe(4);

  const resume = [...run.args, '--resume', '--set', 'runtime.capture=strict'];
  const ranks = await Promise.all(await srun([resume, resume, resume]));
  expect(
    ranks.map(({ code }) => code),
    ranks[0]!.stderr,
  ).toEqual([0, 0, 0]);
  expect(ranks[0]!.stderr).toMatch(/Resuming .* at step 4\nCaptured the step/);
  expect(ranks[2]).toMatchObject({
    stdout: '',
    stderr: expect.stringMatching(/^Rank 2: Captured the step.*\n$/),
  });
  await expectAsAlone(run);
});

test('SIGTERM to one rank stops both at the same step, and one process goes on with the frozen layers', async () => {
  const run = job({ 'encoder.freeze': 1 });
  const [first, second] = await Promise.all(
    await srun([run.args, run.args], { preload: beforeStep(1, 3, signal('SIGTERM')) }),
  );
  expectFailure(first!, 1, /Interrupted and saved at step [45]/);
  expect(second).toMatchObject({ code: 0, stdout: '', stderr: '' });
  await train({ ...run.options, resume: true });
  await expectAsAlone(run);
});

test('a busy rank is waited for, and a frozen one is given up on', async () => {
  const run = job();
  const busy = beforeStep(1, 2, 'Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 3000);');
  // Rank 0 also keeps the store, which freezes with it.
  const frozen = beforeStep(0, 5, signal('SIGSTOP'));
  const preload = busy + frozen;
  const [, second] = await srun([run.args, run.args], { preload, env: { BERT_DCA_SILENCE_SECONDS: '2' } });
  expectFailure(await second!, 1, /Rank 1 stops, as another rank has given no sign of life for 2 s/);
  expect(readState(run.out, 'last')!.step).toBe(5);
});

test('ranks with different data are refused before anything is written', async () => {
  const { args, file, out } = job();
  const other = args.with(args.indexOf('--data') + 1, file('other.jsonl', toyRows(20).slice(1, 18)));
  for (const rank of await Promise.all(await srun([args, other])))
    expectFailure(rank, 2, /The ranks differ in the training data: .* on rank 1/);
  expect(existsSync(out)).toBe(false);
});

test("one rank's failure is told to the other", async () => {
  const { args } = job();
  const other = args.with(args.indexOf('--data') + 1, 'absent.jsonl');
  const [first, second] = await Promise.all(await srun([args, other]));
  expectFailure(second!, 2, /absent\.jsonl/);
  expectFailure(first!, 1, /Rank 1 failed: .*absent\.jsonl/);
});

test('each rank draws its own dropout masks, and rank 0 those of a lone process', async () => {
  const trainer = sampleTrainer(await openKernels('cpu', 'fp32'));
  const { backend } = trainer.weights;
  const masksOf = (index?: number) => {
    seedStep(index === undefined ? trainer : { ...trainer, ranks: { ...trainer.ranks, index } }, 3);
    return backend.tidy(() =>
      backend.ops
        .dropout(tf.ones([64]), 0.5)
        .dataSync()
        .join(),
    );
  };
  expect(masksOf(0)).toBe(masksOf());
  expect(new Set([0, 1, 2].map(masksOf)).size).toBe(3);
});

test('a plain command in a batch script or a job array trains alone, on all of the data', async () => {
  const { options, out } = job({ 'train.maxSteps': 2 });
  const { run: plain } = await train({ ...options, out: `${out}-plain` });
  setVariables({
    SLURM_NTASKS: '4',
    SLURM_PROCID: '0',
    SLURM_ARRAY_TASK_ID: '1',
    SLURM_ARRAY_TASK_COUNT: '2',
  });
  await train(options);
  expect(outcomeOf(out)).toEqual(outcomeOf(plain));
});

test.each([
  [{ backend: 'tensorflow' }, {}, /one of 2 ranks, but the tensorflow backend/],
  [{}, { MASTER_ADDR: undefined }, /MASTER_ADDR is not set[^]*RANK=0 WORLD_SIZE=1/],
  [{}, { MASTER_PORT: '70000' }, /MASTER_PORT is "70000"/],
  [{}, { BERT_DCA_SILENCE_SECONDS: '1m' }, /BERT_DCA_SILENCE_SECONDS is "1m"/],
] as const)('a rank refuses %j %j without waiting for the others', async (options, variables, message) => {
  setVariables({ RANK: '0', WORLD_SIZE: '2', MASTER_ADDR: '127.0.0.1', MASTER_PORT: '29500', ...variables });
  await expectRefusal(train(toyOptions(options)), message);
});
