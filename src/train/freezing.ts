import type { Backend } from '../backend/backend.js';
import { floatBackend, startBackend } from '../backend/open.js';
import { describeRuntime } from '../backend/runtime.js';
import type { Target } from '../data/batch/targets.js';
import { notify, type Observed, type Watched } from '../events.js';
import { FrozenCache } from '../infer/frozen.js';
import type { Architecture, EncoderArchitecture } from '../models/architecture.js';
import { familyOf } from '../models/encoders/families.js';
import type { Tuning } from '../models/parameters.js';
import type { Weights } from '../models/weights.js';
import type { Config } from '../run/config.js';
import { joinedShare } from './batches.js';
import { epochsFor } from './schedule.js';

export function tuningOf({ encoder: { freeze, adapters } }: Config, { encoder }: Architecture): Tuning {
  if (freeze === true || freeze === encoder.layers) return { frozenLayers: encoder.layers };
  // Adapters in the lowest layers add little, and the backward pass can stop above them.
  const lowest = freeze ?? (adapters > 0 && Math.floor(encoder.layers / 3));
  return { frozenLayers: lowest === false ? undefined : lowest, adapterRank: adapters || undefined };
}

/** What to open a backend with, to train by this config, and this `architecture` if that is known. */
export function runtimeOf(
  { runtime, encoder }: Config,
  architecture?: EncoderArchitecture,
): Config['runtime'] & { suitsInt8: boolean } {
  const hasOutliers = architecture && familyOf(architecture).hasOutliers;
  return { ...runtime, suitsInt8: encoder.adapters > 0 && encoder.freeze !== true && !hasOutliers };
}

/** A machine that cannot train says so before `find` downloads an encoder, which then settles the precision. */
export async function openWithEncoder<Initial extends { architecture: EncoderArchitecture }>(
  config: Config,
  find: () => Promise<Initial>,
  { onEvent }: Observed,
): Promise<{ backend: Backend; initial: Initial }> {
  const started = await startBackend({ ...runtimeOf(config), onEvent });
  const initial = await find();
  const { precision, suitsInt8 } = runtimeOf(config, initial.architecture);
  const backend = precision === 'auto' && !suitsInt8 ? await floatBackend(started) : started;
  notify(onEvent, describeRuntime(backend.runtime));
  if (precision === 'int8' && familyOf(initial.architecture).hasOutliers)
    notify(onEvent, "In int8, this encoder's gradients are far from exact. The precision auto is safer");
  return { backend, initial };
}

/**
 * The layers whose output is worth computing once, if any. A marker trains below them all, and a run of less than an
 * epoch would not read every text. Joined texts are new in each epoch, so a step must compute theirs apart and read
 * them back: that pays only on a CPU, and where the other texts are read at least twice.
 */
export function cachedLayers(
  config: Config,
  { architecture, backend }: { architecture: Architecture; backend: Backend },
  training: Target[],
): number | undefined {
  const { maxSteps, batchSize, epochs = epochsFor(training.length) } = config.train;
  const readings = maxSteps === undefined ? epochs : (maxSteps * batchSize) / training.length;
  const joined = joinedShare(config, training);
  // A CPU that has graphs rehearses a GPU's step.
  const isPlainCpu = backend.runtime.device === 'cpu' && !backend.graphs;
  const pays = joined === 0 ? readings >= 1 : isPlainCpu && readings * (1 - joined) >= 2;
  if (!pays || architecture.entityPass === 'separate') return undefined;
  return tuningOf(config, architecture).frozenLayers || undefined;
}

/** The cache for one training, if it would pay. */
export async function cacheFor(
  { config, weights }: { config: Config; weights: Weights },
  { training, validation }: Record<'training' | 'validation', Target[]>,
  watched: Watched,
): Promise<FrozenCache | undefined> {
  const layers = cachedLayers(config, weights, training);
  return layers ? FrozenCache.of(weights, layers, [training, validation], watched) : undefined;
}
