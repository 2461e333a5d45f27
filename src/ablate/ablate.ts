import { mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Place } from '../cluster/ranks.js';
import { placeOf, type ShardResult, tryWithoutWorkers } from '../cluster/shards.js';
import { InputError, TrainingError, withWriteFailureWorded } from '../errors.js';
import { tryLock } from '../io/lock.js';
import { STANDARD_INPUT } from '../io/table/source.js';
import { conclude, type Conclusion } from './conclude.js';
import type { AblateOptions } from './options.js';
import {
  anotherIsTraining,
  findStored,
  requireStillStored,
  requireSweepSparesInputs,
  writePlan,
} from './output-folder.js';
import { type Plan, planSweep } from './plan/plan.js';
import type { Stored } from './plan/resume.js';
import { runCells } from './run/run-cells.js';
import { WHOLE_SWEEP, Worker } from './run/worker.js';
import { cellKeys, type FailedCell, readSweep, type Sweep } from './sweep-folder.js';
import { chooseWinner } from './winner.js';
import { writeWinningConfig } from './winning-config.js';

export interface AblateResult extends Conclusion {
  /** The sweep's folder. */
  sweep: string;
  /** Only a worker can be `waiting`: its share is done, but not the sweep. */
  status: 'completed' | 'interrupted' | 'waiting';
  /** `ran` counts those that this call ran to their end; `done` and `failed` those of other calls too. */
  cells: Record<'total' | 'done' | 'failed' | 'ran', number>;
  failures: (Pick<FailedCell, 'seed' | 'fold' | 'cause'> & { arm: string })[];
  /** Chosen on validation data, with its config's file. Null until every arm has had a turn. */
  winner: { arm: string; config: string } | null;
  /** Only with that option. Of the workers, only the one that has `finished` has a winner, an analysis and a report. */
  shard?: ShardResult;
}

/** Where the sweep stands, with no conclusion. */
function tally({ setups }: Plan, sweep: Sweep, ran: number): AblateResult {
  const failures = sweep.cells
    .filter((cell) => cell.status === 'failed')
    .map(({ arm, seed, fold, cause }) => ({ arm: setups.get(arm)!.arm.name, seed, fold, cause }));
  const total = cellKeys(sweep, sweep.folds.length).length;
  const cells = { total, done: sweep.cells.length - failures.length, failed: failures.length, ran };
  return {
    sweep: sweep.folder,
    status: 'interrupted',
    cells,
    failures,
    winner: null,
    analysis: null,
    report: null,
  };
}

async function concluded(plan: Plan, ran: number, options: AblateOptions): Promise<AblateResult> {
  const sweep = readSweep(plan.folder);
  const result = tally(plan, sweep, ran);
  if (result.cells.done === 0 && !options.signal?.aborted)
    throw new TrainingError(`Every cell failed. The first: ${result.failures[0]!.cause}`);
  const best = chooseWinner(sweep);
  const winner = best ? { arm: best.name, config: await writeWinningConfig(plan, best) } : null;
  const conclusion = await conclude(sweep, options);
  return { ...result, status: conclusion.analysis ? 'completed' : 'interrupted', winner, ...conclusion };
}

async function runWhole(
  plan: Plan,
  stored: Stored | undefined,
  options: AblateOptions,
): Promise<AblateResult> {
  mkdirSync(plan.folder, { recursive: true });
  const release = tryWithoutWorkers(plan.folder);
  if (!release) throw anotherIsTraining(options.out);
  try {
    if (!options.overwrite) requireStillStored(plan.folder, stored);
    writePlan(plan, stored !== undefined);
    return await concluded(plan, await runCells(plan, WHOLE_SWEEP, options), options);
  } finally {
    release();
  }
}

async function runShare(
  plan: Plan,
  stored: Stored | undefined,
  options: AblateOptions,
  place: Place,
): Promise<AblateResult> {
  const { signal } = options;
  const worker = new Worker(plan, place, options);
  try {
    await worker.join(stored);
    const ran = await runCells(plan, worker, options);
    let result: AblateResult | undefined;
    const shard = await worker.finish(async () => {
      result = await concluded(plan, ran, options);
      return result.status === 'completed';
    });
    const status = shard.status !== 'waiting' ? 'completed' : signal?.aborted ? 'interrupted' : 'waiting';
    return { ...(result ?? tally(plan, readSweep(plan.folder), ran)), status, shard };
  } finally {
    worker.close();
  }
}

async function ablateIn(folder: string, options: AblateOptions, place?: Place): Promise<AblateResult> {
  const stored = findStored(folder, options.overwrite);
  requireSweepSparesInputs(folder, options, stored);
  const plan = await planSweep(folder, options, stored);
  try {
    return await (place ? runShare(plan, stored, options, place) : runWhole(plan, stored, options));
  } catch (error) {
    const advice = 'Finished cells are intact. Make room or mend the disk, then run the same command again.';
    throw withWriteFailureWorded(folder, error, advice, TrainingError);
  }
}

function requireShareable({ out, overwrite, data, validation, test }: AblateOptions): void {
  if (overwrite) {
    throw new InputError(
      '--shard cannot go with --overwrite, as a worker that starts late or again would erase the cells of the others. ' +
        `Remove ${out} before the job, or choose another --out.`,
    );
  }
  if ([data, validation, test].flat().includes(STANDARD_INPUT))
    throw new InputError('--shard: workers cannot share standard input. Save it, and name that file.');
}

/** Trains every arm of a design with every seed, chooses on validation data and reports on test data. */
export async function ablate(options: AblateOptions): Promise<AblateResult> {
  const { out, shard } = options;
  if (!out?.trim()) throw new InputError('Name a folder for the sweep with --out.');
  if (shard !== undefined) {
    requireShareable(options);
    return ablateIn(resolve(out), options, placeOf(shard));
  }
  const unlock = tryLock(out);
  if (!unlock) throw anotherIsTraining(out);
  try {
    return await ablateIn(resolve(out), options);
  } finally {
    unlock();
  }
}
