import type { RuntimeOptions } from '../backend/runtime.js';
import { sourcesOf } from '../data/rows/several-files.js';
import type { Observed } from '../events.js';
import type { OwnLoss } from '../losses/own-loss.js';
import type { ConfigInput } from '../run/config.js';
import type { Data, SeveralData } from '../run/reading.js';
import { type Layer, readLayer, toLayer } from '../run/resolve-config.js';

export interface TrainOptions extends RuntimeOptions, Observed {
  /** A YAML file, the name of a config that ships (such as `quickstart`), or the settings themselves. */
  config?: string | ConfigInput;
  /** A path, several paths, or rows. */
  data?: SeveralData;
  validation?: Data;
  /** Rows for `teacher` to label or, without one, for a first pass. They then train too. */
  unlabelled?: SeveralData;
  /** Test rows, whose texts are kept out of `unlabelled`. */
  keepOut?: SeveralData;
  /** A run or a bundle whose probabilities to learn. */
  teacher?: string;
  /** A Hugging Face name or a folder. */
  encoder?: string;
  lexicon?: string[];
  /** A file of entities and the other names that texts have for them. */
  aliases?: string;
  /** Terms of your own to add to the loss, or the paths of modules that export them. */
  loss?: (string | OwnLoss)[];
  /** Settings by dotted key, as in `{ 'loss.lambda': 0.5 }`. They override all else. */
  set?: Record<string, unknown>;
  /** The run's folder. By default, a new one under `checkpoints/`. */
  out?: string;
  /** Go on with the run in `out`, or start it if there is none. */
  resume?: boolean;
  /** Replace the run in `out`. */
  overwrite?: boolean;
  /** An earlier run whose weights to start from. */
  init?: string;
  /** Aborting saves a checkpoint, and `train` returns with the status `interrupted`. */
  signal?: AbortSignal;
}

/** The settings that the user gave, however they gave them. */
export function givenSettings(options: TrainOptions): Layer {
  const { config = {}, data, validation, encoder, lexicon, init, backend, device, precision } = options;
  // Rows in memory clear the config's file.
  const path = (source?: SeveralData): unknown =>
    source === undefined || typeof sourcesOf(source)[0] === 'string' ? source : null;
  const shortcuts = {
    data: {
      train: path(data),
      validation: path(validation),
      aliases: options.aliases,
      unlabelled: path(options.unlabelled),
      keepOut: path(options.keepOut),
    },
    teacher: { model: options.teacher },
    encoder: { name: encoder },
    lexicon,
    train: { init },
    runtime: { backend, device, precision },
  };
  const given = new Map([
    ...(typeof config === 'string' ? readLayer(config) : toLayer(config, 'config')),
    ...toLayer(shortcuts, 'options'),
    ...toLayer(options.set ?? {}, '--set'),
  ]);
  chooseTuning(given);
  return given;
}

/** These rates are of the encoder's own weights, so whoever sets or `varies` one gets no adapters unasked. */
export function chooseTuning(given: Layer, varies: string[] = []): void {
  const hasRate = ['train.learningRate', 'train.layerDecay'].some(
    (key) => given.has(key) || varies.includes(key),
  );
  if (hasRate && !given.has('encoder.adapters')) given.set('encoder.adapters', 0);
}
