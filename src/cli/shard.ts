import { InvalidArgumentError, Option } from 'commander';
import type { Shard, ShardResult } from '../cluster/shards.js';

function parseShard(text: string): Shard {
  if (text === 'auto') return text;
  const [, index, count] = /^(\d+)\/(\d+)$/.exec(text) ?? [];
  if (!(Number(index) < Number(count)))
    throw new InvalidArgumentError('Give auto, or I/N with I from 0 to N - 1, as in 0/4.');
  return { index: Number(index), count: Number(count) };
}

export function shardOption(work: string): Option {
  const description = `do one worker's share of the ${work}; auto asks torchrun or Slurm, and I counts from 0`;
  return new Option('--shard <auto|I/N>', description).argParser(parseShard);
}

/** Where a worker leaves the job whose last step is to write `whole`. */
export function formatShard({ index, count, status, awaited }: ShardResult, whole: string): string {
  const shards = `shard${awaited.length > 1 ? 's' : ''} ${awaited.join(', ')}`;
  const state = {
    waiting: `Still awaited: ${shards}. The last to end writes ${whole}`,
    finished: `It was the last, and wrote ${whole}`,
    alreadyFinished: `A worker of this same job has already written ${whole}`,
  };
  return `Shard ${index}/${count} is done. ${state[status]}`;
}
