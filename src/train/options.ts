import type { RuntimeOptions } from '../backend/runtime.js';
import type { Observed } from '../events.js';
import type { ConfigInput } from '../run/config.js';
import type { Data } from '../run/reading.js';
import { type Layer, readLayer, toLayer } from '../run/resolve-config.js';

export interface TrainOptions extends RuntimeOptions, Observed {
  /** A YAML file, the name of a config that ships (such as `quickstart`), or the settings themselves. */
  config?: string | ConfigInput;
  data?: Data;
  validation?: Data;
  /** A Hugging Face name or a folder. */
  encoder?: string;
  lexicon?: string[];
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
  const path = (source?: Data): string | null | undefined => (typeof source === 'object' ? null : source);
  const shortcuts = {
    data: { train: path(data), validation: path(validation) },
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
  // That rate is of the encoder's own weights. Adapters that --init hands down would leave it idle.
  if (given.has('train.learningRate') && !given.has('encoder.adapters')) given.set('encoder.adapters', 0);
  return given;
}
