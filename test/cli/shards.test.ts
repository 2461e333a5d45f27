import { execFile } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { ablate, readSweep } from '../../src/index.js';
import { STORED_RUN } from '../fixtures/stored-run.js';
import { cli, expectFailure, RUNTIME_FLAGS, trainArguments } from '../support/cli.js';
import { scratchFolder } from '../support/machine.js';
import { toyRows, writeRows } from '../support/tiny.js';
import { toyOptions } from '../train/toy.js';

const PREDICT = ['predict', STORED_RUN, ...RUNTIME_FLAGS];
const arrayTask = (id: number) => ({
  SLURM_ARRAY_TASK_ID: String(id),
  SLURM_ARRAY_TASK_MIN: '1',
  SLURM_ARRAY_TASK_MAX: '2',
  SLURM_ARRAY_TASK_COUNT: '2',
});

/** A module that kills its process just before the `count`th time that a file whose path matches is put in place or added to. */
const killedAt = (pattern: RegExp, count: number) => `
  import fs from 'node:fs';
  import { syncBuiltinESMExports } from 'node:module';
  const [rename, append] = [fs.renameSync, fs.promises.appendFile];
  let seen = 0;
  const see = (file) => ${pattern}.test(file) && ++seen === ${count} && process.kill(process.pid, 'SIGKILL');
  fs.renameSync = (from, to) => (see(to), rename(from, to));
  fs.promises.appendFile = (file, ...rest) => (see(file), append(file, ...rest));
  syncBuiltinESMExports();`;

function manyRows() {
  const texts = toyRows(10, 1);
  const rows = Array.from({ length: 6200 }, (_, id) => ({ id, ...texts[id % texts.length]! }));
  return writeRows(join(scratchFolder(), 'rows.jsonl'), rows);
}

/** The last digits of a sum depend on how many threads share it. */
const ONE_THREAD = { OMP_NUM_THREADS: '1' };

async function scoredAlone(data: string) {
  const out = join(scratchFolder(), 'all');
  await cli([...PREDICT, '--data', data, '--out', out], { env: ONE_THREAD });
  return readFileSync(out);
}

test('under torchrun, predict survives a killed rank and writes the bytes of one process', async () => {
  const [cwd, data] = [scratchFolder(), manyRows()];
  // Between the second chunk and its entry.
  writeFileSync(join(cwd, 'kill.mjs'), killedAt(/chunks\/\d+\.journal$/, 3));
  const firstTry = `if (process.env.RANK + process.env.TORCHELASTIC_RESTART_COUNT === '10') await import('./kill.mjs');`;
  writeFileSync(join(cwd, 'first-try.mjs'), firstTry);
  const { stdout, stderr } = await promisify(execFile)(
    process.env.TEST_PYTHON ?? packageFile('.cache/python/bin/python'),
    [
      ...['-m', 'torch.distributed.run', '--rdzv-backend=c10d', '--rdzv-endpoint=127.0.0.1:0'],
      ...['--local-addr=127.0.0.1', '--nproc-per-node=2', '--max-restarts=1', '--no-python'],
      ...[process.execPath, '--import=./first-try.mjs', packageFile('dist/cli/main.js'), ...PREDICT],
      ...['--data', data, '--out', 'scores.jsonl', '--shard', 'auto'],
    ],
    { cwd, env: { ...process.env, ...ONE_THREAD }, timeout: 110_000 },
  );
  expect(stderr).toContain('Resuming scores.jsonl after 2048 rows of this shard');
  expect(stdout.match(/It was the last/g)).toHaveLength(1);
  expect(readFileSync(join(cwd, 'scores.jsonl')).equals(await scoredAlone(data))).toBe(true);
});

test('a merge that is killed is done by the next worker', async () => {
  const [cwd, data] = [scratchFolder(), writeRows(join(scratchFolder(), 'rows.jsonl'), toyRows(5))];
  const command = [...PREDICT, '--data', data, '--out', 'scores.json', '--json', '--shard'];
  const killed = await cli([...command, '0/2'], { cwd, preload: killedAt(/^scores.json$/, 1) });
  expect(killed.signal).toBe('SIGKILL');
  expect(JSON.parse((await cli([...command, '1/2'], { cwd })).stdout)).toMatchObject({
    out: 'scores.json',
    shard: { index: 1, count: 2, status: 'finished', awaited: [] },
  });
  expect(JSON.parse(readFileSync(join(cwd, 'scores.json'), 'utf8'))).toMatchObject({
    predictions: toyRows(5),
  });
});

test('without --shard, a task of an array scores all of its file', async () => {
  const [cwd, data] = [scratchFolder(), manyRows()];
  const result = await cli([...PREDICT, '--data', data, '--out', 'scores.jsonl'], {
    cwd,
    env: { ...arrayTask(2), ...ONE_THREAD },
  });
  expect(result).toMatchObject({ code: 0, stdout: '' });
  expect(readFileSync(join(cwd, 'scores.jsonl')).equals(await scoredAlone(data))).toBe(true);
});

test("an array's tasks, one of them killed and started again, give the sweep of one process", async () => {
  const options = toyOptions({ data: writeRows(join(scratchFolder(), 'rows.jsonl'), toyRows(30)) });
  const design = { lambda: [0, 1], seeds: 2, controls: false, baselines: false };
  const command = [
    ...trainArguments(options).with(0, 'ablate'),
    ...RUNTIME_FLAGS,
    ...['--lambda', '0,1', '--seeds', '2', '--no-controls', '--no-baselines', '--shard', 'auto'],
  ];
  const [killed, other] = await Promise.all([
    cli(command, { env: arrayTask(1), preload: killedAt(/cells\/.*json$/, 2) }),
    // The same share as the array's second task. It has no peer to meet, so its cells must train alone.
    cli(command, { env: { RANK: '1', WORLD_SIZE: '2' } }),
  ]);
  expect(killed.signal).toBe('SIGKILL');
  expect(other).toMatchObject({ code: 0, stdout: expect.stringContaining('Still awaited: shard 0.') });
  expect(existsSync(join(options.out, 'winner.yaml'))).toBe(false);

  const again = await cli([...command, '--json'], { env: arrayTask(1) });
  const whole = await ablate({ ...options, ...design, out: join(scratchFolder(), 'sweep') });
  expect(JSON.parse(again.stdout)).toMatchObject({
    status: 'completed',
    cells: { total: 4, done: 4, ran: 1 },
    winner: { arm: whole.winner!.arm },
    shard: { index: 0, count: 2, status: 'finished' },
  });
  const untimed = (folder: string) => readSweep(folder).cells.map((cell) => ({ ...cell, seconds: 0 }));
  expect(untimed(options.out)).toEqual(untimed(whole.sweep));
});

test('--shard needs a file to write, and a place that exists', async () => {
  expectFailure(await cli([...PREDICT, '--data', 'a.csv', '--shard', 'auto']), 2, /share standard output/);
  expectFailure(await cli([...PREDICT, '--data', 'a.csv', '--shard', '2/2']), 2, /from 0 to N - 1/);
});

test('ranks do not each print every row', async () => {
  const env = { RANK: '1', WORLD_SIZE: '2' };
  expectFailure(await cli([...PREDICT, '--data', 'a.csv'], { env }), 2, /one of 2 ranks.*--shard auto/);
});
