import { launchedRank } from '../cluster/ranks.js';
import { isDiskFull, TrainingError, withOutOfMemoryWorded, withWriteFailureWorded } from '../errors.js';
import { notify } from '../events.js';
import { FrozenCache } from '../infer/frozen.js';
import { isRun, runFile } from '../run/folder.js';
import { restoreMoments, saveFrozen } from './checkpoint.js';
import { finishRun, type TrainResult } from './finish.js';
import { cachedLayers } from './freezing.js';
import { type TrainJob, prepareJob, resolveJob } from './job.js';
import { initialState, NO_STORE, runLoop } from './loop.js';
import type { TrainOptions } from './options.js';
import { claimOutputFolder } from './output-folder.js';
import { prepareTrainingData } from './prepare/training-data.js';
import { alone, type RankRole } from './role.js';
import { openRun, runStore } from './run-store.js';
import { createTrainer } from './trainer.js';

/** Fine-tunes BERT-DCA and saves the run. Processes that torchrun or srun started together train one model. */
export async function train(options: TrainOptions): Promise<TrainResult> {
  const rank = launchedRank();
  const output = claimOutputFolder(options, rank.index === 0);
  try {
    const job = await resolveJob(options, output);
    if (rank.count === 1) return await runJob(job, alone(options));
    const { dataParallel } = await import('./distributed/data-parallel.js');
    return await dataParallel(rank, job, options, (role) => runJob(job, role));
  } catch (error) {
    throw withOutOfMemoryWorded(error, 'outside a training step');
  } finally {
    output.unlock();
  }
}

async function runJob(job: TrainJob, role: RankRole): Promise<TrainResult> {
  const { folder, resumed, signal } = job;
  const { onEvent } = role;
  const prepared = await prepareJob(job, role);
  const state = resumed?.state ?? initialState();
  const finish = (): Promise<TrainResult> =>
    role
      .once(() => finishRun(prepared, state, role))
      .catch((error: unknown) => {
        throw explained(error, folder);
      });
  if (state.ended) {
    notify(onEvent, `${folder} has already ended`);
    return finish();
  }

  const { training, validation, lossSettings } = await prepareTrainingData(prepared, role);
  const { architecture } = prepared.run.record;
  const trainer = createTrainer({ ...prepared, architecture, lossSettings });
  try {
    role.join(trainer, prepared);
    if (state.step > 0) restoreMoments(runFile(folder, 'last'), trainer.optimizer);
    if (role.saves) {
      await openRun(prepared, resumed !== undefined);
      saveFrozen(folder, trainer.weights, prepared.source);
    }
    notify(onEvent, resumed ? `Resuming ${folder} at step ${state.step}` : `Saving to ${folder}`);

    const layers = cachedLayers(trainer.config, architecture, training);
    if (layers)
      trainer.cache = await FrozenCache.of(trainer.weights, layers, [training, validation], {
        signal,
        onEvent,
      });
    const store = role.saves ? runStore(folder, trainer, state, validation) : NO_STORE;
    await runLoop(trainer, state, { training, validation, store, signal, onEvent: role.onLoopEvent });
  } catch (error) {
    throw explained(error, folder);
  } finally {
    trainer.dispose();
  }
  return finish();
}

/** Turns the file system's refusal into a message that says what survived and what to do. */
function explained(error: unknown, folder: string): unknown {
  if (!isDiskFull(error) && !isRun(folder)) return withWriteFailureWorded(folder, error);
  const advice =
    'Earlier checkpoints are intact. Make room or mend the disk, then run the same command with --resume.';
  return withWriteFailureWorded(folder, error, advice, TrainingError);
}
