import { setImmediate } from 'node:timers/promises';
import type * as tf from '@tensorflow/tfjs';
import { modelInputs, upload } from '../data/batch.js';
import type { Target } from '../data/targets.js';
import { isOutOfMemory } from '../errors.js';
import { groupBy } from '../group-by.js';
import { forward } from '../models/bert-dca.js';
import type { Weights } from '../models/weights.js';

/** Tokens a pass: enough to fill the device, and on a CPU few enough for a layer to stay in the cache. */
const TOKEN_BUDGET = { cpu: 1024, cuda: 16384 };
/** The head's tensors grow with entities × tokens, which one text with many entities could make huge. */
const HEAD_BUDGET_FACTOR = 8;

/** Reading waits for the device. Between reads, the host prepares a batch while a GPU works on the one before. */
const BATCHES_PER_READ = 16;

/** Indices of targets, cut into batches of texts of like length. */
function scoringBatches(targets: Target[], tokenBudget: number): number[][] {
  const byPassage = groupBy(targets.keys(), (index) => targets[index]!.passage);
  const batches: number[][] = [];
  let tokens = Infinity;
  for (const [{ ids }, indices] of [...byPassage].sort(([a], [b]) => a.ids.length - b.ids.length)) {
    tokens += ids.length;
    for (const index of indices) {
      if (tokens > tokenBudget || batches.at(-1)!.length * ids.length > tokenBudget * HEAD_BUDGET_FACTOR) {
        batches.push([]);
        tokens = ids.length;
      }
      batches.at(-1)!.push(index);
    }
  }
  return batches;
}

export interface ScoreOptions {
  /** Called after each batch with the number of targets scored so far. */
  onProgress?: (done: number) => void;
  signal?: AbortSignal;
}

/** The probabilities of each target, in the order given. */
export async function scoreTargets(
  weights: Weights,
  targets: Target[],
  options: ScoreOptions = {},
): Promise<number[][]> {
  const { backend, parameters, architecture } = weights;
  const scores = new Array<number[]>(targets.length);
  const waiting = scoringBatches(targets, TOKEN_BUDGET[backend.runtime.device]).reverse();
  const unread: { batch: number[]; probabilities: tf.Tensor }[] = [];
  let done = 0;

  function launch(batch: number[]): void {
    const inputs = modelInputs(batch.map((index) => targets[index]!));
    try {
      const probabilities = backend.tidy(
        () => forward(backend.ops, parameters, architecture, upload(inputs)).probabilities,
      );
      unread.push({ batch, probabilities });
      done += batch.length;
    } catch (error) {
      if (!isOutOfMemory(error) || batch.length === 1) throw error;
      waiting.push(batch.slice(batch.length >> 1), batch.slice(0, batch.length >> 1));
    }
  }

  function read(): void {
    for (const { batch, probabilities } of unread) {
      (probabilities.arraySync() as number[][]).forEach((row, place) => (scores[batch[place]!] = row));
    }
    for (const { probabilities } of unread.splice(0)) probabilities.dispose();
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
    for (const { probabilities } of unread) probabilities.dispose();
  }
  return scores;
}
