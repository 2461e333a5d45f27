import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { VERSION } from '../../base/version.js';
import type { Place } from '../../cluster/ranks.js';
import { type Job, type ShardResult, WorkerGroup, WORKER_FILES } from '../../cluster/shards.js';
import { InputError } from '../../errors.js';
import type { AblateOptions } from '../options.js';
import { findStored, requireStillStored, writePlan } from '../output-folder.js';
import type { Plan } from '../plan/plan.js';
import type { Stored } from '../plan/resume.js';
import { cellFile, type CellKey, cellKeys, readCell, sweepFile } from '../sweep-folder.js';

/** A process's part of a sweep. */
export interface Share {
  owns(key: CellKey): boolean;
  /** For writing a file that another worker may write too. */
  inTurn(write: () => void): Promise<void>;
}

export const WHOLE_SWEEP: Share = { owns: () => true, inTurn: (write) => Promise.resolve(write()) };

function jobOf({ record, rows, folds, lexicon, runtime }: Plan, { baselines = true }: AblateOptions): Job {
  const { labels, arms, seeds, encoder, testHidden, config } = record;
  return {
    'data or split': [labels, rows, folds],
    dictionary: lexicon,
    'arms or settings': [arms.map(({ id, name }) => [id, name]), encoder.revision],
    seeds,
    'report options': [testHidden, baselines, config.train.report],
    'backend, device or precision': [runtime.backend, runtime.device, runtime.precision],
    'version of bert-dca': VERSION,
  };
}

/** One of the processes that divide a sweep's cells. Its group's receipt says that the sweep has been concluded. */
export class Worker implements Share {
  private readonly keys: CellKey[];
  private readonly group: WorkerGroup<true>;

  constructor(
    private readonly plan: Plan,
    place: Place,
    options: AblateOptions,
  ) {
    this.keys = cellKeys(plan.record, plan.folds.length);
    this.group = new WorkerGroup(plan.folder, place, jobOf(plan, options), options);
  }

  owns(key: CellKey): boolean {
    return this.ownerOf(key) === this.group.place.index;
  }

  inTurn(write: () => void): Promise<void> {
    return this.group.inTurn(write);
  }

  /** The first worker of a job writes its plan, and the others must have the same. `stored` is what the plan saw. */
  async join(stored: Stored | undefined): Promise<void> {
    const { plan, group } = this;
    const { folder } = plan;
    await group.inTurn(() => {
      const earlier = group.join();
      if (earlier?.difference && !earlier.receipt && findStored(folder)) {
        throw new InputError(
          `${folder} holds the unfinished job of workers that differ in their ${earlier.difference}. Give every ` +
            `worker the same command. To change the job and keep its cells, remove ${join(folder, WORKER_FILES.record)}.`,
        );
      }
      const isNewJob = !earlier || earlier.difference !== undefined;
      if (isNewJob) {
        requireStillStored(folder, stored);
        group.forget();
        writePlan(plan, stored !== undefined);
      }
      mkdirSync(sweepFile(folder, 'cells'), { recursive: true });
      const waiting = this.keys.filter((key) => this.owns(key) && readCell(folder, key)?.status !== 'done');
      // A failed cell is about to be tried again, so the others must not take it for ended.
      for (const key of waiting) rmSync(cellFile(folder, key), { force: true });
      group.record(isNewJob || waiting.length > 0 ? undefined : earlier.receipt);
    });
  }

  /** Calls `conclude` if every cell has ended and no worker has yet. That says whether it got to its end. */
  async finish(conclude: () => Promise<boolean>): Promise<ShardResult> {
    const { plan, group } = this;
    return group.inTurn(async () => {
      const missing = this.keys.filter((key) => !existsSync(cellFile(plan.folder, key)));
      const waiting = group.result(
        'waiting',
        missing.map((key) => this.ownerOf(key)),
      );
      if (missing.length > 0) return waiting;
      if (group.receipt) return group.result('alreadyFinished');
      if (!(await conclude())) return waiting;
      group.record(true);
      return group.result('finished');
    });
  }

  close(): void {
    this.group.close();
  }

  /** Dealt out arm by arm, so that no worker gets all the cells of a slow one. */
  private ownerOf({ arm, seed, fold }: CellKey): number {
    const { record, folds } = this.plan;
    const round =
      record.arms.findIndex(({ id }) => id === arm) * record.seeds.length + record.seeds.indexOf(seed);
    return (round * folds.length + fold) % this.group.place.count;
  }
}
