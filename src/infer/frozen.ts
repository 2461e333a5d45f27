import { setImmediate } from 'node:timers/promises';
import { floats, type HostTensor, modelInputs, upload } from '../data/batch.js';
import { passagesOf } from '../data/shape.js';
import type { Target } from '../data/targets.js';
import { isOutOfMemory } from '../errors.js';
import type { Observed } from '../events.js';
import { NO_DROPOUT } from '../models/architecture.js';
import { encode } from '../models/encoder.js';
import type { ModelInputs } from '../models/inputs.js';
import type { Weights } from '../models/weights.js';
import { scoringBatches } from './batching.js';

/** Not a share of the machine's memory, so that a run computes the same on any. */
export const FROZEN_CACHE_BYTES = 2 ** 31;

/** As in scoring on a CPU. On a GPU, reading each batch back takes longer than computing it. */
const TOKEN_BUDGET = 1024;

/** The output of the embeddings and the lowest `layers`, which training does not change, for each passage. */
export class FrozenCache {
  bytes = 0;
  /** By a passage's `ids`, which it keeps when another dictionary is matched on it. */
  private readonly states = new Map<number[], Float32Array>();

  constructor(
    readonly layers: number,
    private readonly limit = FROZEN_CACHE_BYTES,
  ) {}

  /** Computes those of the targets' passages that it lacks, or none of them if they would pass its limit. */
  async fill(
    { backend, parameters, architecture }: Weights,
    targets: Target[],
    { signal, onEvent }: Observed & { signal?: AbortSignal } = {},
  ): Promise<void> {
    const { width } = architecture.encoder;
    const byPassage = new Map(targets.map((target) => [target.passage.ids, target]));
    const missing = [...byPassage.values()].filter(({ passage }) => !this.states.has(passage.ids));
    const bytes = missing.reduce((sum, { passage }) => sum + 4 * width * passage.ids.length, 0);
    if (this.bytes + bytes > this.limit) {
      const gibibytes = (count: number): string => `${Number((count / 2 ** 30).toFixed(1))} GiB`;
      const message =
        `The frozen layers run afresh for ${missing.length} texts, as their output (${gibibytes(bytes)}) ` +
        `would take the cache past ${gibibytes(this.limit)}`;
      return onEvent?.({ type: 'notice', message });
    }

    const lower = { ...architecture, encoder: { ...architecture.encoder, layers: this.layers } };
    let done = 0;
    for (const indices of scoringBatches(missing, TOKEN_BUDGET)) {
      if (signal?.aborted) return;
      const batch = indices.map((index) => missing[index]!);
      let values: Float32Array;
      try {
        values = backend.tidy(() =>
          encode(
            backend.ops,
            parameters,
            lower,
            upload(modelInputs(batch)),
            NO_DROPOUT,
          ).dataSync<'float32'>(),
        );
      } catch (error) {
        // The step and scoring can split their batches, and compute what is missing here.
        if (isOutOfMemory(error)) return;
        throw error;
      }
      let start = 0;
      for (const { ids } of passagesOf(batch))
        this.states.set(ids, values.subarray(start, (start += ids.length * width)));
      this.bytes += 4 * start;
      done += batch.length;
      onEvent?.({ type: 'progress', task: 'Frozen layers', done, total: missing.length, unit: 'texts' });
      await setImmediate();
    }
  }

  /** Gives a batch's `inputs` their `frozenStates`, if it has all of the batch's passages. */
  supply(inputs: ModelInputs<HostTensor>, targets: Target[]): void {
    const passages = passagesOf(targets);
    const states = passages.flatMap(({ ids }) => this.states.get(ids) ?? []);
    if (states.length < passages.length) return;
    const all = floats(inputs.tokenIds.shape[0]!, states[0]!.length / passages[0]!.ids.length);
    let start = 0;
    for (const state of states) {
      all.values.set(state, start);
      start += state.length;
    }
    inputs.frozenStates = all;
  }
}
