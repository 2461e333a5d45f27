import type { Target } from '../data/batch/targets.js';
import type { Architecture } from '../models/architecture.js';
import type { Tuning } from '../models/parameters.js';
import type { Config } from '../run/config.js';
import { joinsTexts } from './batches.js';

export function tuningOf({ encoder: { freeze, adapters } }: Config, { encoder }: Architecture): Tuning {
  if (freeze === true || freeze === encoder.layers) return { frozenLayers: encoder.layers };
  return { frozenLayers: freeze === false ? undefined : freeze, adapterRank: adapters || undefined };
}

/** What to open a backend with, to train by this config. */
export function runtimeOf({ runtime, encoder }: Config): Config['runtime'] & { suitsInt8: boolean } {
  return { ...runtime, suitsInt8: encoder.adapters > 0 && encoder.freeze !== true };
}

/**
 * The layers whose output is worth computing once, if any. A marker trains below them all, a run of less than an
 * epoch would not read every text, and joined texts are new in each epoch.
 */
export function cachedLayers(
  config: Config,
  architecture: Architecture,
  training: Target[],
): number | undefined {
  const { maxSteps = Infinity, batchSize } = config.train;
  if (architecture.entityPass === 'separate' || maxSteps * batchSize < training.length) return undefined;
  const layers = tuningOf(config, architecture).frozenLayers;
  return layers && !joinsTexts(config, training) ? layers : undefined;
}
