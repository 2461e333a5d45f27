import { type Observed, notify } from '../events.js';
import { type LoadedLosses, loadLosses, requireLoaded, withLosses } from '../losses/load-own.js';
import type { Config } from '../run/config.js';
import { readRun, type Run } from '../run/folder.js';
import { type Layer, resolveConfig } from '../run/resolve-config.js';
import { type LoopState, readState } from './checkpoint.js';
import { givenSettings, type TrainOptions } from './options.js';
import { inputsOf, type OutputFolder, requireRunSparesInputs } from './output-folder.js';
import type { DataOptions } from './prepare/datasets.js';
import { type Prepared, prepareNew, prepareResumed } from './prepare/prepare.js';
import { resumedConfig } from './prepare/resume.js';

/** `train`'s options, resolved. Only rows that were given in memory are still as they came. */
export interface TrainJob extends Omit<DataOptions, 'onEvent'>, Pick<TrainOptions, 'resume' | 'signal'> {
  folder: string;
  /** What the user set, as against what `--init` hands down and the defaults. */
  given: Layer;
  config: Config;
  losses: LoadedLosses;
  /** The run to go on with. It has no state if it stopped before its first checkpoint. */
  resumed?: { run: Run; state?: LoopState };
}

export async function resolveJob(
  options: TrainOptions,
  { folder, resuming }: OutputFolder,
): Promise<TrainJob> {
  const losses = await loadLosses(options.loss);
  const given = withLosses(givenSettings(options), losses, resuming);
  const resumed = resuming ? { state: readState(folder, 'last'), run: readRun(folder) } : undefined;
  const config = resumed ? await resumedConfig(resumed.run, given) : resolveConfig(given);
  requireLoaded(config, losses);
  await requireRunSparesInputs({ folder, resuming }, inputsOf(config, options));
  const { data, validation, unlabelled, keepOut, resume, signal } = options;
  return { folder, given, config, losses, resumed, data, validation, unlabelled, keepOut, resume, signal };
}

/** Reads and checks the job's files, and opens its backend. */
export function prepareJob(job: TrainJob, { onEvent }: Observed): Promise<Prepared> {
  const { folder, given, config, resumed } = job;
  if (resumed) return prepareResumed(resumed.run, config, resumed.state, { ...job, onEvent });
  if (job.resume) notify(onEvent, `There is no run to resume in ${folder}; starting one`);
  if (given.has('train.learningRate') && config.encoder.adapters > 0)
    notify(
      onEvent,
      `Adapters train at train.adapterLearningRate (${config.train.adapterLearningRate}), not train.learningRate`,
    );
  return prepareNew(folder, given, { ...job, onEvent });
}
