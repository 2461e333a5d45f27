import { resolve } from 'node:path';
import { InputError, messageOf, TrainingError } from '../errors.js';
import type { ProgressEvent } from '../events.js';
import { tryLock } from '../lock.js';
import { runCell } from './cell.js';
import { conclude, type Conclusion } from './conclude.js';
import { findStored, writePlan } from './destination.js';
import type { AblateOptions } from './options.js';
import { type Plan, planSweep } from './plan.js';
import { type Cell, cellKeys, type FailedCell, readCell, readSweep } from './sweep-folder.js';
import { chooseWinner } from './winner.js';
import { writeWinningConfig } from './winning-config.js';
import { Workbench } from './workbench.js';

export interface AblateResult extends Conclusion {
  /** The sweep's folder. */
  sweep: string;
  status: 'completed' | 'interrupted';
  /** `ran` counts those that this call ran to their end; `done` and `failed` those of earlier calls too. */
  cells: Record<'total' | 'done' | 'failed' | 'ran', number>;
  failures: (Pick<FailedCell, 'seed' | 'fold' | 'cause'> & { arm: string })[];
  /** Chosen on validation data, with its config's file. Null until every arm has had a turn. */
  winner: { arm: string; config: string } | null;
}

function outcomeOf(cell: Cell): string {
  if (cell.status === 'failed') return `failed. ${cell.cause}`;
  const best = cell.curve.findLast((line) => line.type === 'validation' && line.best);
  const macroF1 = best?.type === 'validation' ? best.macroF1 : NaN;
  return `validation macro-F1 ${macroF1.toFixed(3)} at step ${cell.bestStep}, in ${cell.seconds.toFixed(1)} s`;
}

/** Runs the cells that are not done, and counts those that ended. A cell that failed before is tried again. */
async function runCells(plan: Plan, { signal, onEvent }: AblateOptions): Promise<number> {
  const { folder, record, folds, setups } = plan;
  const notice = (message: string): void => onEvent?.({ type: 'notice', message });
  const keys = cellKeys(record, folds.length);
  const waiting = keys.filter((key) => readCell(folder, key)?.status !== 'done');
  const done = keys.length - waiting.length;
  const byFolds = folds.length > 1 ? ` × ${folds.length} folds` : '';
  notice(
    `${record.arms.length} arms × ${record.seeds.length} seeds${byFolds}: ${waiting.length} cells to run` +
      `${done > 0 ? ` and ${done} done` : ''}, in ${folder}`,
  );
  if (record.earlierArms.length > 0)
    notice(`${record.earlierArms.length} arms of earlier commands are left out, but keep their cells`);

  const said = new Set<string>();
  const workbench = new Workbench(plan);
  let ran = 0;
  try {
    for (const key of waiting) {
      if (signal?.aborted) break;
      const fold = folds.length > 1 ? `, fold ${key.fold}` : '';
      const title = `Cell ${done + ran + 1}/${keys.length} (${setups.get(key.arm)!.arm.name}, seed ${key.seed}${fold})`;
      function relay(event: ProgressEvent): void {
        if (event.type === 'progress') onEvent?.({ ...event, detail: title });
        // Each cell would say the same about its device.
        if (event.type === 'notice' && !said.has(event.message)) notice(event.message);
        if (event.type === 'notice') said.add(event.message);
      }
      const cell = await runCell(folder, workbench, key, { signal, onEvent: relay });
      if (!cell) break;
      ran++;
      notice(`${title}: ${outcomeOf(cell)}`);
    }
  } finally {
    workbench.dispose();
  }
  return ran;
}

async function ablateIn(folder: string, options: AblateOptions): Promise<AblateResult> {
  const stored = findStored(folder, options.overwrite);
  const plan = await planSweep(folder, options, stored);
  try {
    writePlan(plan, stored !== undefined);
    const ran = await runCells(plan, options);

    const sweep = readSweep(folder);
    const failures = sweep.cells
      .filter((cell) => cell.status === 'failed')
      .map(({ arm, seed, fold, cause }) => ({ arm: plan.setups.get(arm)!.arm.name, seed, fold, cause }));
    const total = cellKeys(sweep, sweep.folds.length).length;
    const done = sweep.cells.length - failures.length;
    if (done === 0 && !options.signal?.aborted)
      throw new TrainingError(`Every cell failed. The first: ${failures[0]!.cause}`);
    const best = chooseWinner(sweep);
    const winner = best ? { arm: best.name, config: await writeWinningConfig(plan, best) } : null;
    const conclusion = await conclude(sweep, options);
    return {
      sweep: folder,
      status: conclusion.analysis ? 'completed' : 'interrupted',
      cells: { total, done, failed: failures.length, ran },
      failures,
      winner,
      ...conclusion,
    };
  } catch (error) {
    if ((error as NodeJS.ErrnoException).syscall === undefined) throw error;
    throw new TrainingError(
      `Cannot write to ${folder}: ${messageOf(error)}. Finished cells are intact. ` +
        'Make room or mend the disk, then run the same command again.',
    );
  }
}

/** Trains every arm of a design with every seed, chooses on validation data and reports on test data. */
export async function ablate(options: AblateOptions): Promise<AblateResult> {
  if (!options.out?.trim()) throw new InputError('Name a folder for the sweep with --out.');
  const unlock = await tryLock(options.out);
  if (!unlock)
    throw new InputError(`Another process is training in ${options.out}. Stop it, or choose another --out.`);
  try {
    return await ablateIn(resolve(options.out), options);
  } finally {
    await unlock();
  }
}
