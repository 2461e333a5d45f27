import { expect, test } from 'vitest';
import { arrayTask, launchedRank, workerPlace } from '../../src/cluster/ranks.js';

const ALONE = { index: 0, count: 1, local: 0 };
const SRUN = { SLURM_NTASKS: '8', SLURM_STEP_NUM_TASKS: '4', SLURM_PROCID: '3', SLURM_LOCALID: '1' };
const array = (id: number, min: number, max: number, count: number, step = 1) =>
  Object.fromEntries(
    Object.entries({ ID: id, MIN: min, MAX: max, COUNT: count, STEP: step }).map(([name, value]) => [
      `SLURM_ARRAY_TASK_${name}`,
      String(value),
    ]),
  );

test.each([
  ['no launcher', {}, ALONE],
  ['torchrun', { RANK: '5', WORLD_SIZE: '8', LOCAL_RANK: '1' }, { index: 5, count: 8, local: 1 }],
  ['srun', SRUN, { index: 3, count: 4, local: 1 }],
  ['torchrun under srun', { ...SRUN, RANK: '0', WORLD_SIZE: '1', LOCAL_RANK: '0' }, ALONE],
  ['srun, for a separate run in each task', { ...SRUN, RANK: '0', WORLD_SIZE: '1' }, { ...ALONE, local: 1 }],
  ['a batch script', { SLURM_NTASKS: '8', SLURM_PROCID: '0', WORLD_SIZE: '8' }, ALONE],
  ['a job array', array(2, 0, 3, 4), ALONE],
])('the rank under %s', (_, env, rank) => {
  expect(launchedRank(env, false)).toEqual(rank);
});

test('a command typed into the shell of srun --pty is alone, but the tasks of an srun typed there are not', () => {
  expect(launchedRank({ ...SRUN, SLURM_PTY_PORT: '4000' }, true)).toEqual(ALONE);
  expect(launchedRank({ ...SRUN, SLURM_PTY_PORT: '4000' }, false).count).toBe(4);
});

test("an array's tasks count from 0, and each of a task's ranks is a worker", () => {
  expect(arrayTask(array(5, 1, 7, 4, 2))).toEqual({ index: 2, count: 4 });
  expect(workerPlace({ ...array(5, 1, 7, 4, 2), ...SRUN })).toEqual({ index: 11, count: 16 });
});

test('variables that make no sense are named', () => {
  expect(() => launchedRank({ RANK: '2', WORLD_SIZE: '2' })).toThrow(
    'RANK is 2, but must be below WORLD_SIZE',
  );
  expect(() => launchedRank({ RANK: '0', WORLD_SIZE: 'two' })).toThrow('WORLD_SIZE must be a whole number');
  expect(() => arrayTask(array(1, 1, 7, 3))).toThrow('not evenly numbered');
});
