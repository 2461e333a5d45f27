import type { Target } from '../data/batch/targets.js';
import type { Architecture } from '../models/architecture.js';
import type { ParameterSpec } from '../models/parameters.js';
import type { Config } from '../run/config.js';

/** How many layers are frozen along with the embeddings; nothing if even those train. */
export function frozenLayers({ encoder: { freeze } }: Config, { encoder }: Architecture): number | undefined {
  if (freeze === false) return undefined;
  return freeze === true ? encoder.layers : freeze;
}

export function isFrozen({ depth }: ParameterSpec, layers: number | undefined): boolean {
  return depth !== undefined && layers !== undefined && depth <= layers;
}

/**
 * The layers whose output is worth computing once, if any. A marker trains below them all, and a run of less
 * than an epoch would not read every text.
 */
export function cachedLayers(
  config: Config,
  architecture: Architecture,
  training: Target[],
): number | undefined {
  const { maxSteps = Infinity, batchSize } = config.train;
  if (architecture.entityPass === 'separate' || maxSteps * batchSize < training.length) return undefined;
  return frozenLayers(config, architecture) || undefined;
}
