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

/** What training did before each of these settings existed. */
export const EARLIER_BEHAVIOUR: Layer = new Map<string, unknown>([
  ['train.calibrate', false],
  ['encoder.adapters', 0],
  ['train.join', 0],
  ['data.exactNames', true],
  ['model.tagger', false],
]);

/** A run's settings. One that is newer than the run has the value that the run behaved by, not today's default. */
export function storedLayer({ folder, record }: Run): Layer {
  return new Map([
    ...EARLIER_BEHAVIOUR,
    ...readLayer(runFile(folder, 'config')),
    ...SHAPING_SETTINGS.map((name): [string, unknown] => [`model.${name}`, record.architecture[name]]),
  ]);
}
