import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ablate } from '../../src/ablate/ablate.js';
import type { AblateOptions } from '../../src/ablate/options.js';
import { readSweep } from '../../src/ablate/sweep-folder.js';
import { scratchFolder } from '../support/machine.js';
import { LockFile } from '../support/other-machine.js';
import { toyRows } from '../support/tiny.js';
import { expectRefusal, stopAt, toyOptions } from '../train/toy.js';

function toySweep(options: Partial<AblateOptions> = {}): AblateOptions {
  const base = toyOptions({ data: toyRows(30), set: { 'train.maxSteps': 3, 'encoder.freeze': true } });
  return { ...base, lambda: [0, 1], seeds: 1, controls: false, baselines: false, ...options };
}

const shard = (index: number, count: number) => ({ shard: { index, count } });
const untimed = (folder: string) => readSweep(folder).cells.map((cell) => ({ ...cell, seconds: 0 }));

test('workers that end together give the cells of one process, and one of them concludes', async () => {
  const options = toySweep({ variants: ['placebo', 'separate'], folds: 2 });
  const results = await Promise.all([0, 1, 2].map((index) => ablate({ ...options, ...shard(index, 3) })));
  const whole = await ablate({ ...options, out: join(scratchFolder(), 'sweep') });
  expect(untimed(options.out)).toEqual(untimed(whole.sweep));
  expect(results.map(({ cells }) => cells.ran)).toEqual([3, 3, 2]);
  expect(results.filter(({ analysis }) => analysis)).toMatchObject([
    { status: 'completed', shard: { status: 'finished' }, winner: { arm: whole.winner!.arm } },
  ]);
  expect(await ablate({ ...options, ...shard(0, 3) })).toMatchObject({
    status: 'completed',
    cells: { ran: 0, done: 8 },
    shard: { status: 'alreadyFinished' },
  });
});

test("stopped workers keep each other's cells, and another number of them goes on", async () => {
  const options = toySweep();
  for (const index of [0, 1]) {
    const result = await ablate({ ...options, ...shard(index, 2), ...stopAt(2) });
    expect(result).toMatchObject({ status: 'interrupted', shard: { awaited: [0, 1] } });
  }
  expect(readdirSync(join(options.out, 'cells')).join()).toMatch(/^[^,]+safetensors,[^,]+safetensors$/);
  const statuses = [];
  for (const index of [2, 1, 0]) statuses.push((await ablate({ ...options, ...shard(index, 3) })).status);
  expect(statuses).toEqual(['waiting', 'waiting', 'completed']);
  const whole = await ablate({ ...options, out: join(scratchFolder(), 'sweep') });
  expect(untimed(options.out)).toEqual(untimed(whole.sweep));
});

test('a worker of another job is refused until the job is finished or given up, and then extends it', async () => {
  const options = toySweep();
  await ablate({ ...options, ...shard(0, 2) });
  const second = { ...options, ...shard(1, 2) };
  await expectRefusal(ablate({ ...second, lambda: [0, 2] }), 'differ in their arms or settings');
  await expectRefusal(ablate({ ...second, seeds: 2 }), 'differ in their seeds');
  await expectRefusal(ablate({ ...second, hideTest: true }), 'differ in their report options');
  await expectRefusal(ablate({ ...second, data: toyRows(31) }), 'rows have changed');
  await expectRefusal(ablate({ ...second, overwrite: true }), 'cannot go with --overwrite');
  await expectRefusal(ablate({ ...second, data: '-' }), 'standard input');
  rmSync(join(options.out, 'workers.json'));
  expect((await ablate({ ...second, lambda: [0, 2] })).status).toBe('completed');
  expect(await ablate({ ...second, lambda: [0, 1, 2] })).toMatchObject({
    cells: { total: 3, ran: 1 },
    shard: { status: 'finished' },
  });
});

test('a failed cell ends the job, and its next try is concluded again', async () => {
  const options = toySweep({ lambda: [0], grid: { 'train.headLearningRate': [1e38, 0.02] } });
  const statuses = [];
  for (const index of [0, 1, 1, 0])
    statuses.push((await ablate({ ...options, ...shard(index, 2) })).shard!.status);
  expect(statuses).toEqual(['waiting', 'finished', 'alreadyFinished', 'finished']);
});

test('one process waits for no worker, but is refused while one runs on any machine', async () => {
  const options = toySweep();
  await ablate({ ...options, ...shard(0, 2) });
  const elsewhere = new LockFile(join(options.out, 'workers.lock'));
  expect(elsewhere.tryLock(2, 1)).toBe(true);
  await expectRefusal(ablate(options), 'Another process is training');
  elsewhere.close();
  expect(await ablate(options)).toMatchObject({ status: 'completed', cells: { done: 2, ran: 1 } });
});
