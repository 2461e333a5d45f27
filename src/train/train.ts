import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Runtime } from '../backend/runtime.js';
import { launchedRank, type Rank } from '../cluster/ranks.js';
import { notesOf } from '../data/rows/notes.js';
import {
  BertDcaError,
  InputError,
  isDiskFull,
  isOutOfMemory,
  messageOf,
  outOfMemory,
  TrainingError,
} from '../errors.js';
import type { Metrics } from '../evaluate/metrics.js';
import { notify } from '../events.js';
import { FrozenCache } from '../infer/frozen.js';
import { writeAtomically } from '../io/files.js';
import { isRun, readRun, runFile, writeConfig, writeRun } from '../run/folder.js';
import { resolveConfig } from '../run/resolve-config.js';
import { type LoopState, readState, restoreMoments } from './checkpoint.js';
import type { AllReduce } from './distributed/all-reduce.js';
import type { Team } from './distributed/data-parallel.js';
import { cachedLayers } from './freezing.js';
import { initialState, runLoop } from './loop.js';
import { Optimizer } from './optimizer.js';
import { givenSettings, type TrainOptions } from './options.js';
import { claimOutputFolder, type OutputFolder, inputsOf, requireRunSparesInputs } from './output-folder.js';
import { loadWeights, type Prepared, prepareNew, prepareResumed } from './prepare/prepare.js';
import { resumedConfig } from './prepare/resume.js';
import { prepareTrainingData } from './prepare/training-data.js';
import { tryReport } from './reporting.js';
import { runStore } from './run-store.js';

export interface TrainResult extends Omit<Runtime, 'detail'> {
  /** The run's folder. */
  run: string;
  status: 'completed' | 'stoppedEarly' | 'interrupted';
  steps: number;
  /** Those of them that were replayed as CUDA graphs. */
  capturedSteps: number;
  /** Over the training steps after the first two, batching included; null if there were none. */
  entitiesPerSecond: number | null;
  bestStep: number | null;
  /** Of the best checkpoint, calibrated; null if there was no validation. */
  validation: Metrics | null;
  /** What the best checkpoint's logits are divided by; 1 without calibration. */
  temperature: number;
}

/** Turns the file system's refusal into a message that says what survived and what to do. */
function explained(error: unknown, folder: string): unknown {
  if ((error as NodeJS.ErrnoException).syscall === undefined) return error;
  if (isDiskFull(error) || isRun(folder)) {
    return new TrainingError(
      `Cannot write to ${folder}: ${messageOf(error)}. Earlier checkpoints are intact. ` +
        'Make room or mend the disk, then run the same command with --resume.',
    );
  }
  return new InputError(`Cannot write to ${folder}: ${messageOf(error)}. Choose another --out.`);
}

/** Writes all of the run but its weights. */
async function openRun({ run, config, datasets }: Prepared, resuming: boolean): Promise<void> {
  // The data may have moved, and the next resume should find it.
  if (resuming) return writeConfig(run.folder, config);
  const notes = [datasets.train, datasets.validation].flatMap((dataset) =>
    dataset ? notesOf(dataset).map((note) => ({ file: dataset.file, ...note })) : [],
  );
  if (isRun(run.folder)) (await import('../report/run-report.js')).removeRunReport(run.folder);
  writeRun(run, config, notes);
}

async function trainPrepared(
  prepared: Prepared,
  state: LoopState,
  resuming: boolean,
  options: TrainOptions,
  team?: Team,
): Promise<void> {
  const { run, config } = prepared;
  const { training, validation, lossSettings } = await prepareTrainingData(prepared, options);
  const weights = loadWeights(prepared);
  let optimizer: Optimizer | undefined;
  let exchange: AllReduce | undefined;
  try {
    team?.requireAlike(prepared, weights);
    optimizer = new Optimizer(weights, config);
    exchange = team?.exchangeFor({ weights, optimizer });
    if (state.step > 0) restoreMoments(runFile(run.folder, 'last'), optimizer);
    if (!team?.follower) await openRun(prepared, resuming);
    const { signal, onEvent } = options;
    notify(onEvent, resuming ? `Resuming ${run.folder} at step ${state.step}` : `Saving to ${run.folder}`);
    const layers = cachedLayers(config, weights.architecture, training);
    const cache =
      layers === undefined
        ? undefined
        : await FrozenCache.of(weights, layers, [training, validation], options);
    const learner = { weights, optimizer, config, lossSettings, cache, exchange };
    const outlet = team?.follower ?? { store: runStore(run.folder, learner, state, validation), onEvent };
    await runLoop(learner, state, { ...outlet, training, validation, signal });
  } catch (error) {
    throw explained(error, run.folder);
  } finally {
    exchange?.dispose();
    optimizer?.dispose();
    weights.dispose();
  }
}

/** Writes the result and the report, if the run has ended. */
async function conclude(
  { run: { folder }, config, backend: { runtime } }: Prepared,
  state: LoopState,
  options: TrainOptions,
): Promise<TrainResult> {
  const { backend, device, precision } = runtime;
  const best = readState(folder, 'best');
  const result: Omit<TrainResult, 'run'> = {
    status: state.ended ?? 'interrupted',
    backend,
    device,
    precision,
    steps: state.step,
    capturedSteps: state.capturedSteps ?? 0,
    entitiesPerSecond: state.timed.entities > 0 ? state.timed.entities / state.timed.seconds : null,
    bestStep: best?.step ?? null,
    validation: best?.validation ?? null,
    temperature: best?.temperature ?? 1,
  };
  try {
    if (state.ended && !existsSync(runFile(folder, 'result')))
      writeAtomically(runFile(folder, 'result'), `${JSON.stringify(result, null, 2)}\n`);
  } catch (error) {
    throw explained(error, folder);
  }
  // A run that had ended before is left alone, unless it was killed before its report.
  if (state.ended && config.train.report && !existsSync(join(folder, 'report.html'))) {
    const write = async (): Promise<string> =>
      (await import('../report/run-report.js')).writeRunReport(folder, options);
    const report = await tryReport(write, options);
    if (report) notify(options.onEvent, `The report is ${report}`);
  }
  return { run: folder, ...result };
}

async function trainIn(
  { folder, resuming }: OutputFolder,
  rank: Rank,
  options: TrainOptions,
): Promise<TrainResult> {
  const given = givenSettings(options);
  const saved = resuming ? readState(folder, 'last') : undefined;
  const run = resuming ? readRun(folder) : undefined;
  const config = run ? await resumedConfig(run, given) : resolveConfig(given);
  await requireRunSparesInputs({ folder, resuming }, inputsOf(config, options));

  async function work(team?: Team): Promise<TrainResult> {
    const own = team?.follower ? { ...options, onEvent: undefined } : options;
    if (options.resume && !run) notify(own.onEvent, `There is no run to resume in ${folder}; starting one`);
    const prepared = await (run ? prepareResumed(run, config, saved, own) : prepareNew(folder, given, own));
    const state = saved ?? initialState();
    if (state.ended) notify(own.onEvent, `${folder} has already ended`);
    else await trainPrepared(prepared, state, resuming, own, team);
    const finish = (): Promise<TrainResult> => conclude(prepared, state, own);
    return team ? team.fromLeader(finish) : finish();
  }

  if (rank.count === 1) return work();
  const { inTeam } = await import('./distributed/data-parallel.js');
  return inTeam(rank, { ...config.runtime, folder, resuming, saved, onEvent: options.onEvent }, work);
}

/** Fine-tunes BERT-DCA and saves the run. Processes that torchrun or srun started together train one model. */
export async function train(options: TrainOptions): Promise<TrainResult> {
  const rank = launchedRank();
  const destination = await claimOutputFolder(options, rank.index === 0);
  try {
    return await trainIn(destination, rank, options);
  } catch (error) {
    throw isOutOfMemory(error) && !(error instanceof BertDcaError)
      ? outOfMemory('outside a training step')
      : error;
  } finally {
    await destination.unlock();
  }
}
