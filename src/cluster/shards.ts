import { hash } from 'node:crypto';
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { mapValues } from '../base/map-values.js';
import { InputError } from '../errors.js';
import { notify, type Observed } from '../events.js';
import { readParsed, writeAtomically } from '../io/files.js';
import { type Release, tryLock } from '../io/lock.js';
import { type Place, workerPlace } from './ranks.js';

/** This worker among those that divide a job. `auto` reads it from torchrun's or Slurm's variables. */
export type Shard = Place | 'auto';

export interface ShardResult extends Place {
  /** `finished` for the one worker that ended the job, and `alreadyFinished` for any that comes after it. */
  status: 'waiting' | 'finished' | 'alreadyFinished';
  /** The shards that still have work to do. */
  awaited: number[];
}

export const WORKER_FILES = { record: 'workers.json', lock: 'workers.lock' } as const;

/** All that workers must agree on, by the names that a refusal gives. */
export type Job = Record<string, unknown>;

interface JobRecord<Receipt> {
  /** A hash of each part of the job. */
  job: Record<string, string>;
  count: number;
  /** Left by the worker that finished the job. */
  receipt?: Receipt;
}

/** The lock file's first byte is held for a turn, and a later one by each worker for as long as it lives. */
const [TURN, FIRST_WORKER] = [0, 1];

export function placeOf(shard: Shard): Place {
  const { index, count } = shard === 'auto' ? workerPlace() : shard;
  if (!Number.isSafeInteger(index) || !Number.isSafeInteger(count) || index < 0 || index >= count)
    throw new InputError(`--shard ${index}/${count}: shards count from 0, so I/N needs I from 0 to N - 1.`);
  return { index, count };
}

/** For a process that does all the work in `folder`: keeps workers out, and ends their job. Undefined if any runs. */
export function tryWithoutWorkers(folder: string): Release | undefined {
  const release = tryLock({ file: join(folder, WORKER_FILES.lock), bytes: { start: FIRST_WORKER } });
  if (release) rmSync(join(folder, WORKER_FILES.record), { force: true });
  return release;
}

/**
 * One worker's view of those that divide a job. They share only `folder`, and may never run at the same time. Each
 * does a fixed share, so they take turns only to join and to finish.
 */
export class WorkerGroup<Receipt> {
  private readonly file: string;
  private releasePlace?: Release;
  private readonly job: Record<string, string>;

  constructor(
    private readonly folder: string,
    readonly place: Place,
    job: Job,
    private readonly watched: Observed & { out: string },
  ) {
    this.file = join(folder, WORKER_FILES.record);
    this.job = mapValues(job, (part) => hash('sha256', JSON.stringify([part])));
    mkdirSync(folder, { recursive: true });
  }

  /** Runs `work` while no other worker joins or finishes. */
  async inTurn<Result>(work: () => Result | Promise<Result>): Promise<Result> {
    const { out, onEvent } = this.watched;
    let release: Release | undefined;
    for (let tries = 1; !(release = this.tryLock(TURN, 1)); tries++) {
      if (tries === 100) notify(onEvent, `Waiting for another worker of ${out}`);
      await sleep(50);
    }
    try {
      return await work();
    } finally {
      release();
    }
  }

  /**
   * In a turn, takes this worker's place, unless it clashes with one that is running. It tells what earlier workers
   * left: their receipt, and how their job differed.
   */
  join(): { receipt?: Receipt; difference?: string } | undefined {
    const { index, count } = this.place;
    const earlier = this.read();
    const differing = Object.keys(this.job).filter((name) => earlier?.job[name] !== this.job[name]);
    const refusal = (who: string, fix: string): InputError =>
      new InputError(`${who} already working on ${this.watched.out}. ${fix}`);
    const releaseAll = this.tryLock(FIRST_WORKER);
    if (releaseAll) releaseAll();
    else if (!earlier) throw refusal('A process without --shard is', 'Stop it, or choose another --out.');
    else if (differing.length > 0) {
      const fix = 'Give every worker the same command, or choose another --out.';
      throw refusal(`Workers that differ in their ${differing.join(' and ')} are`, fix);
    } else if (earlier.count !== count)
      throw refusal(`Shards of ${earlier.count}, not of ${count}, are`, 'Wait for them, or stop them.');
    this.releasePlace = this.tryLock(FIRST_WORKER + index, 1);
    if (!this.releasePlace)
      throw refusal(`Shard ${index}/${count} is`, 'Give each worker a shard of its own.');
    return earlier && { receipt: earlier.receipt, difference: differing.join(' and ') || undefined };
  }

  get receipt(): Receipt | undefined {
    return this.read()?.receipt;
  }

  /** In a turn, makes this worker's job the folder's: unfinished, or finished with that receipt. */
  record(receipt?: Receipt): void {
    const record: JobRecord<Receipt> = { job: this.job, count: this.place.count, receipt };
    writeAtomically(this.file, `${JSON.stringify(record, null, 2)}\n`);
  }

  /** In a turn, before the folder's content is changed to suit another job. */
  forget(): void {
    rmSync(this.file, { force: true });
  }

  /** `owners` has the shard of each piece of work that is missing. */
  result(status: ShardResult['status'], owners: number[] = []): ShardResult {
    return { ...this.place, status, awaited: [...new Set(owners)].sort((a, b) => a - b) };
  }

  close(): void {
    this.releasePlace?.();
  }

  private tryLock(start: number, length?: number): Release | undefined {
    return tryLock({
      file: join(this.folder, WORKER_FILES.lock),
      bytes: { start, length },
      acrossMachines: true,
    });
  }

  private read(): JobRecord<Receipt> | undefined {
    if (!existsSync(this.file)) return undefined;
    return readParsed(this.file, (text) => JSON.parse(text) as JobRecord<Receipt>);
  }
}
