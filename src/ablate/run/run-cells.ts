import { existsSync } from 'node:fs';
import { counted } from '../../base/counted.js';
import { notify, relayTo } from '../../events.js';
import type { AblateOptions } from '../options.js';
import type { Plan } from '../plan/plan.js';
import { type Cell, cellFile, type CellKey, cellKeys, readCell, sweepFile } from '../sweep-folder.js';
import { runCell } from './cell.js';
import { dropPausedExcept } from './cell-store.js';
import { SharedCache } from './shared-cache.js';
import type { Share } from './worker.js';

function outcomeOf(cell: Cell): string {
  if (cell.status === 'failed') return `failed. ${cell.cause}`;
  const best = cell.curve.findLast((line) => line.type === 'validation' && line.best);
  const macroF1 = best?.type === 'validation' ? best.macroF1 : NaN;
  return `validation macro-F1 ${macroF1.toFixed(3)} at step ${cell.bestStep}, in ${cell.seconds.toFixed(1)} s`;
}

/** Runs the share's cells that are not done, and counts those that ended. A cell that failed before is tried again. */
export async function runCells(
  plan: Plan,
  share: Share,
  { signal, onEvent }: AblateOptions,
): Promise<number> {
  const { folder, record, folds, setups } = plan;
  const all = cellKeys(record, folds.length);
  const keys = all.filter((key) => share.owns(key));
  const waiting = keys.filter((key) => readCell(folder, key)?.status !== 'done');
  const done = keys.length - waiting.length;
  const byFolds = folds.length > 1 ? ` × ${folds.length} folds` : '';
  notify(
    onEvent,
    `${counted(record.arms.length, 'arm')} × ${counted(record.seeds.length, 'seed')}${byFolds}: ${counted(waiting.length, 'cell')} to run` +
      `${done > 0 ? ` and ${done} done` : ''}${keys.length < all.length ? ' in this shard' : ''}, in ${folder}`,
  );
  if (record.earlierArms.length > 0)
    notify(
      onEvent,
      `The report leaves out ${counted(record.earlierArms.length, 'arm')} of earlier commands, whose cells are kept`,
    );

  const pauseFile = (key: CellKey): string => cellFile(folder, key, 'safetensors');
  const relay = relayTo(onEvent);
  const sharedCache = new SharedCache(plan, share);
  let ran = 0;
  try {
    for (const key of waiting) {
      if (signal?.aborted) break;
      const fold = folds.length > 1 ? `, fold ${key.fold}` : '';
      const title = `Cell ${done + ran + 1}/${keys.length} (${setups.get(key.arm)!.arm.name}, seed ${key.seed}${fold})`;
      const cell = await runCell(folder, sharedCache, key, { signal, onEvent: relay(title) });
      if (!cell) {
        const kept = [key, ...all.filter((other) => !share.owns(other))].map(pauseFile);
        if (existsSync(pauseFile(key))) dropPausedExcept(sweepFile(folder, 'cells'), kept);
        break;
      }
      ran++;
      notify(onEvent, `${title}: ${outcomeOf(cell)}`);
    }
  } finally {
    sharedCache.dispose();
  }
  return ran;
}
