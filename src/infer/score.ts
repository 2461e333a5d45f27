import { setImmediate } from 'node:timers/promises';
import { modelInputs, upload } from '../data/batch.js';
import type { Passage, Target } from '../data/targets.js';
import { forward } from '../models/bert-dca.js';
import type { Weights } from '../models/weights.js';

/** Tokens a pass: enough to fill the device, and on a CPU few enough for a layer to stay in the cache. */
const TOKEN_BUDGET = { cpu: 1024, cuda: 16384 };
/** The head's tensors grow with entities × tokens, which one text with many entities could make huge. */
const HEAD_BUDGET_FACTOR = 8;

/** Indices of targets, cut into batches of texts of like length. */
function scoringBatches(targets: Target[], tokenBudget: number): number[][] {
  const byPassage = new Map<Passage, number[]>();
  targets.forEach(({ passage }, index) => {
    if (!byPassage.get(passage)?.push(index)) byPassage.set(passage, [index]);
  });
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
  let done = 0;
  for (const batch of scoringBatches(targets, TOKEN_BUDGET[backend.runtime.device])) {
    options.signal?.throwIfAborted();
    const inputs = modelInputs(batch.map((index) => targets[index]!));
    const rows = backend.tidy(
      () =>
        forward(
          backend.ops,
          parameters,
          architecture,
          upload(inputs),
        ).probabilities.arraySync() as number[][],
    );
    batch.forEach((index, row) => (scores[index] = rows[row]!));
    options.onProgress?.((done += batch.length));
    // Lets signal handlers and a server's other requests run.
    await setImmediate();
  }
  return scores;
}
