import { type Run, runFile, type RunRecord } from './folder.js';
import { type Layer, readLayer } from './resolve-config.js';

/** The settings under `model` that fix its tensors. */
export const SHAPING_SETTINGS = [
  'gruSize',
  'semantic',
  'dictionaryChannel',
  'wordsOnly',
  'entityRow',
  'distance',
  'entityPass',
] as const;

type Shaping = Pick<RunRecord['architecture'], (typeof SHAPING_SETTINGS)[number]>;

export function shapingOf(model: Shaping): Shaping {
  return Object.fromEntries(SHAPING_SETTINGS.map((name) => [name, model[name]])) as Shaping;
}

/** A run's settings. One that is newer than the run has the value that the run behaved by, not today's default. */
export function storedLayer({ folder, record }: Run): Layer {
  return new Map([
    ['train.calibrate', false],
    ['data.exactNames', true],
    ['model.tagger', false],
    ...readLayer(runFile(folder, 'config')),
    ...SHAPING_SETTINGS.map((name): [string, unknown] => [`model.${name}`, record.architecture[name]]),
  ]);
}
