import { setImmediate } from 'node:timers/promises';
import * as tf from '@tensorflow/tfjs';
import { modelInputs, upload } from '../data/batch/batch.js';
import type { Target } from '../data/batch/targets.js';
import { isOutOfMemory } from '../errors.js';

import { NO_DROPOUT } from '../models/architecture.js';
import { forward } from '../models/bert-dca.js';
import type { Weights } from '../models/weights.js';
import { scoringBatches } from './batching.js';
import { SCORE_NAMES, type ScoreOptions, type Scores, scoresOf } from './engines/engine.js';
import { type FrozenCache, supplyStates } from './frozen.js';

/** Tokens a pass: enough to fill the device, and on a CPU few enough for a layer to stay in the cache. */
export const TOKEN_BUDGET = { cpu: 1024, cuda: 16384 };

/** Reading waits for the device. Between reads, the host prepares a batch while a GPU works on the one before. */
const BATCHES_PER_READ = 16;

/** The scores of each target, in the order given. */
export async function scoreTargets(
  weights: Weights,
  targets: Target[],
  options: ScoreOptions & { cache?: FrozenCache } = {},
): Promise<Scores[]> {
  const { backend, parameters, architecture } = weights;
  const scores = new Array<Scores>(targets.length);
  const waiting = scoringBatches(targets, TOKEN_BUDGET[backend.runtime.device]).reverse();
  const unread: { batch: number[]; outputs: Record<string, tf.Tensor> }[] = [];
  const wanted = options.attention ? SCORE_NAMES : SCORE_NAMES.slice(0, 1);
  let done = 0;

  function launch(batch: number[]): void {
    const members = batch.map((index) => targets[index]!);
    const inputs = modelInputs(members);
    const isEncoded = members.every(({ passage }) => passage.states);
    if (isEncoded) supplyStates(inputs, members, ({ states }) => states!);
    else options.cache?.supply(inputs, members);
    try {
      const outputs = backend.tidy(() => {
        const all = forward(
          backend.ops,
          parameters,
          { ...architecture, tagger: false },
          upload(inputs),
          NO_DROPOUT,
          isEncoded ? { frozenLayers: architecture.encoder.layers } : weights.tuning,
        );
        return Object.fromEntries(wanted.flatMap((name) => (all[name] ? [[name, all[name]]] : [])));
      });
      unread.push({ batch, outputs });
      done += batch.length;
    } catch (error) {
      if (!isOutOfMemory(error) || batch.length === 1) throw error;
      waiting.push(batch.slice(batch.length >> 1), batch.slice(0, batch.length >> 1));
    }
  }

  function read(): void {
    for (const { batch, outputs } of unread) {
      const rows = Object.entries(outputs).map(
        ([name, output]) => [name, output.dataSync<'float32'>(), output.shape[1]!] as const,
      );
      batch.forEach((index, row) => (scores[index] = scoresOf(targets[index]!, rows, row)));
    }
    for (const { outputs } of unread.splice(0)) tf.dispose(outputs);
  }

  try {
    while (waiting.length > 0) {
      options.signal?.throwIfAborted();
      launch(waiting.pop()!);
      if (unread.length === BATCHES_PER_READ || waiting.length === 0) read();
      options.onProgress?.(done);
      // Lets signal handlers and a server's other requests run.
      await setImmediate();
    }
  } finally {
    for (const { outputs } of unread) tf.dispose(outputs);
  }
  return scores;
}
