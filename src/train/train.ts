import { launchedRank } from '../cluster/ranks.js';
import { withOutOfMemoryWorded } from '../errors.js';
import { notify } from '../events.js';
import { finishRun, type TrainResult } from './finish.js';
import { type TrainJob, prepareJob, resolveJob } from './job.js';
import { initialState } from './loop.js';
import type { TrainOptions } from './options.js';
import { claimOutputFolder } from './output-folder.js';
import { explained, runPass } from './pass.js';
import { prepareTrainingData } from './prepare/training-data.js';
import { alone, type RankRole } from './role.js';
import { runTaught } from './teach/teach.js';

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
  const prepared = await prepareJob(job, role);
  const { teacher, data: files } = prepared.run.record;
  const isTaught = (teacher ?? files.unlabelled) !== undefined;
  let state = resumed?.state ?? initialState();
  // A first pass that has ended leaves the second to do.
  if (state.ended && (!isTaught || state.modelLabelled)) notify(role.onEvent, `${folder} has already ended`);
  else {
    const data = await prepareTrainingData(prepared, role);
    const pass = { prepared, data, state, signal, losses: job.losses, isOpen: resumed !== undefined };
    state = await (isTaught ? runTaught : runPass)(pass, role);
  }
  return role
    .once(() => finishRun(prepared, state, role))
    .catch((error: unknown) => {
      throw explained(error, folder);
    });
}
