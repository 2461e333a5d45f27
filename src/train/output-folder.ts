import { existsSync } from 'node:fs';
import { join, parse, resolve } from 'node:path';
import { lexiconFiles } from '../data/lexicon/names.js';
import { InputError } from '../errors.js';
import { type Release, tryLock } from '../io/lock.js';
import { ownFiles, requireInputsSpared } from '../io/own-files.js';
import type { Config } from '../run/config.js';
import { isRun, isVacant, RUN_FILES, runFile } from '../run/folder.js';
import type { TrainOptions } from './options.js';

export interface OutputFolder {
  folder: string;
  /** Whether it holds a run to go on with. */
  resuming: boolean;
  unlock: Release;
}

type Lock = typeof tryLock;
const noLock: Lock = () => () => undefined;

/** checkpoints/NAME, checkpoints/NAME-2, …, after the config or else the data. */
function numberedFolder({ config, data }: TrainOptions, number: number): string {
  const source = [config, data].flat().find((given) => typeof given === 'string') ?? 'run';
  return join('checkpoints', parse(source).name + (number > 1 ? `-${number}` : ''));
}

function claimDefault(options: TrainOptions, lock: Lock): OutputFolder {
  for (let number = 1; ; number++) {
    const folder = numberedFolder(options, number);
    if (existsSync(folder)) {
      if (options.resume && !existsSync(numberedFolder(options, number + 1)))
        return claim(folder, options, lock);
      continue;
    }
    const unlock = lock(folder);
    if (unlock) return { folder: resolve(folder), resuming: false, unlock };
  }
}

/** Why a run cannot go in `folder`, if it cannot. */
function obstacle(folder: string, { resume, overwrite }: TrainOptions): string | undefined {
  if (isVacant(folder)) return undefined;
  if (!isRun(folder)) return 'exists and is not a run. Choose a new or empty folder for --out.';
  if (overwrite) return undefined;
  if (!resume)
    return 'already holds a run. Pass --resume to go on with it or --overwrite to replace it, or choose another --out.';
  const has = (name: keyof typeof RUN_FILES): boolean => existsSync(runFile(folder, name));
  // Resuming either would start afresh and replace its weights.
  if (!has('config') && (has('best') || has('last')))
    return `has lost its ${RUN_FILES.config}. Put it back to resume the run.`;
  if (has('result') && !has('last'))
    return 'has already ended. To train further, start a new run from it with --init.';
  return undefined;
}

function claim(folder: string, options: TrainOptions, lock: Lock): OutputFolder {
  const unlock = lock(folder);
  if (!unlock)
    throw new InputError(`Another process is training in ${folder}. Stop it, or choose another --out.`);
  const problem = obstacle(folder, options);
  if (problem) {
    unlock();
    throw new InputError(`${folder} ${problem}`);
  }
  return {
    folder: resolve(folder),
    resuming: !!options.resume && existsSync(runFile(folder, 'config')),
    unlock,
  };
}

/** Every path that training with these settings reads. Of a run or an encoder, one file stands for all. */
export function inputsOf(
  { data, lexicon, encoder, train, teacher }: Config,
  { config }: Pick<TrainOptions, 'config'>,
): unknown[] {
  const models = [encoder.name, train.init ?? [], teacher.model ?? []]
    .flat()
    .map((folder) => runFile(folder, 'tokenizer'));
  const rows = [data.train, data.validation, data.unlabelled, data.keepOut].flat();
  return [config, rows, data.aliases, lexiconFiles(lexicon), models];
}

/** A run that is resumed may be given its own config, which it writes again with the same settings. */
export async function requireRunSparesInputs(
  { folder, resuming }: Omit<OutputFolder, 'unlock'>,
  inputs: unknown[],
): Promise<void> {
  if (!isRun(folder)) return;
  const { RUN_REPORT_FILES } = await import('../report/run-report.js');
  const { metrics, validation } = RUN_FILES;
  const written = resuming ? [metrics, validation] : Object.values(RUN_FILES);
  requireInputsSpared(folder, ownFiles(folder, [...written, ...RUN_REPORT_FILES]), inputs);
}

/** Chooses the run's folder and locks it, unless another rank will write there. Nothing is written yet. */
export function claimOutputFolder(options: TrainOptions, writes = true): OutputFolder {
  const lock = writes ? tryLock : noLock;
  if (options.resume && options.overwrite)
    throw new InputError('Pass either --resume or --overwrite, not both.');
  if (options.out?.trim() === '') throw new InputError('--out is empty. Name a folder for the run.');
  if (options.out !== undefined) return claim(options.out, options, lock);
  if (options.overwrite) throw new InputError('--overwrite needs --out to name the run that it replaces.');
  if (options.resume && !options.config && !options.data)
    throw new InputError('Name the run to resume with --out.');
  return claimDefault(options, lock);
}
