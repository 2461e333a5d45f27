import { isatty } from 'node:tty';
import { InputError } from '../errors.js';

type Environment = Record<string, string | undefined>;

/** One of `count` workers, numbered from 0. */
export interface Place {
  index: number;
  count: number;
}

/** One of the processes that a launcher started together. */
export interface Rank extends Place {
  /** Its number among those on its machine, which chooses its GPU. */
  local: number;
}

const ALONE: Rank = { index: 0, count: 1, local: 0 };

function integer(env: Environment, name: string, otherwise?: number): number {
  const text = env[name] ?? '';
  if (text === '' && otherwise !== undefined) return otherwise;
  if (/^\d+$/.test(text)) return Number(text);
  throw new InputError(
    `The variable ${name} must be a whole number, but is "${text}". Let the launcher set it.`,
  );
}

function rankFrom(env: Environment, indexName: string, countName: string, localName: string): Rank {
  const [index, count] = [integer(env, indexName), integer(env, countName)];
  if (index >= count) {
    throw new InputError(
      `${indexName} is ${index}, but must be below ${countName}, ${count}. Ranks count from 0.`,
    );
  }
  return { index, count, local: integer(env, localName, 0) };
}

/** This process among those that torchrun or srun started; rank 0 of 1 without a launcher. */
export function launchedRank(env: Environment = process.env, atTerminal: boolean = isatty(0)): Rank {
  // First, because srun often starts one torchrun on each machine.
  // Tasks of srun that are given only those two by hand must still not all take the first GPU.
  if (env.RANK && env.WORLD_SIZE)
    return rankFrom(env, 'RANK', 'WORLD_SIZE', env.LOCAL_RANK ? 'LOCAL_RANK' : 'SLURM_LOCALID');
  // Only srun sets the step's count. A plain command in an sbatch script sees SLURM_NTASKS too, but has no peers;
  // nor has one that is typed into the shell of `srun --pty`.
  if (!env.SLURM_STEP_NUM_TASKS || (env.SLURM_PTY_PORT && atTerminal)) return ALONE;
  return rankFrom(env, 'SLURM_PROCID', 'SLURM_STEP_NUM_TASKS', 'SLURM_LOCALID');
}

/** This job among the tasks of a Slurm job array, which need not run at the same time; 0 of 1 outside an array. */
export function arrayTask(env: Environment = process.env): Place {
  if (!env.SLURM_ARRAY_TASK_ID) return { index: 0, count: 1 };
  const count = integer(env, 'SLURM_ARRAY_TASK_COUNT');
  const first = integer(env, 'SLURM_ARRAY_TASK_MIN', 0);
  const step = integer(env, 'SLURM_ARRAY_TASK_STEP', 1);
  const last = first + (count - 1) * step;
  const index = (integer(env, 'SLURM_ARRAY_TASK_ID') - first) / step;
  if (
    integer(env, 'SLURM_ARRAY_TASK_MAX', last) !== last ||
    !Number.isInteger(index) ||
    index < 0 ||
    index >= count
  ) {
    throw new InputError(
      `The ${count} tasks of this job array are not evenly numbered, so they cannot divide the work. ` +
        `Submit a range, such as --array=0-${count - 1}.`,
    );
  }
  return { index, count };
}

/** This process among all that divide independent work: each rank of each task of a job array. */
export function workerPlace(env: Environment = process.env): Place {
  const [task, rank] = [arrayTask(env), launchedRank(env)];
  return { index: task.index * rank.count + rank.index, count: task.count * rank.count };
}
