import { isDiskFull, TrainingError, withWriteFailureWorded } from '../errors.js';
import { notify } from '../events.js';
import type { LoadedLosses } from '../losses/load-own.js';
import { isRun, runFile } from '../run/folder.js';
import { type LoopState, restoreMoments, saveFrozen } from './checkpoint.js';
import { cacheFor } from './freezing.js';
import { NO_STORE, runLoop } from './loop.js';
import type { Prepared } from './prepare/prepare.js';
import type { TrainingData } from './prepare/training-data.js';
import type { RankRole } from './role.js';
import { openRun, runStore } from './run-store.js';
import { createTrainer } from './trainer.js';

/** One model's training in a run's folder. A run has one, or with unlabelled rows and no teacher, two. */
export interface Pass {
  prepared: Prepared;
  data: TrainingData;
  state: LoopState;
  /** Whether the folder holds this run already. */
  isOpen: boolean;
  /** Only for a student's first step. The rank that saves calls it before any weights are written. */
  onOpen?: () => void;
  losses?: LoadedLosses;
  signal?: AbortSignal;
}

/** Trains from the pass's state until it ends or the signal stops it, and gives the state then. */
export async function runPass(
  { prepared, data, state, isOpen, onOpen, losses, signal }: Pass,
  role: RankRole,
): Promise<LoopState> {
  const { training, validation, lossSettings } = data;
  const { folder, record } = prepared.run;
  const { architecture } = record;
  const trainer = createTrainer({ ...prepared, architecture, lossSettings, losses });
  try {
    role.join(trainer, prepared);
    if (state.step > 0) restoreMoments(runFile(folder, 'last'), trainer.optimizer);
    if (role.saves) {
      await openRun(prepared, isOpen);
      onOpen?.();
      saveFrozen(folder, trainer.weights, prepared.source);
    }
    const isResumed = isOpen && !onOpen;
    notify(role.onEvent, isResumed ? `Resuming ${folder} at step ${state.step}` : `Saving to ${folder}`);

    trainer.cache = await cacheFor(trainer, data, { signal, onEvent: role.onEvent });
    const store = role.saves ? runStore(folder, trainer, state, validation) : NO_STORE;
    await runLoop(trainer, state, { training, validation, store, signal, onEvent: role.onLoopEvent });
    return state;
  } catch (error) {
    throw explained(error, folder);
  } finally {
    trainer.dispose();
  }
}

/** Turns the file system's refusal into a message that says what survived and what to do. */
export function explained(error: unknown, folder: string): unknown {
  if (!isDiskFull(error) && !isRun(folder)) return withWriteFailureWorded(folder, error);
  const advice =
    'Earlier checkpoints are intact. Make room or mend the disk, then run the same command with --resume.';
  return withWriteFailureWorded(folder, error, advice, TrainingError);
}
