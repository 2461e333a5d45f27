import { setImmediate } from 'node:timers/promises';
import { floats, type HostTensor, modelInputs, upload } from '../data/batch/batch.js';
import { passagesOf } from '../data/batch/shape.js';
import { type Passage, type Target, windowsOf } from '../data/batch/targets.js';
import { isOutOfMemory } from '../errors.js';
import { notify, type Watched } from '../events.js';
import { NO_DROPOUT } from '../models/architecture.js';
import { encode } from '../models/encoders/encoder.js';
import type { ModelInputs } from '../models/inputs.js';
import type { Weights } from '../models/weights.js';
import { scoringBatches } from './batching.js';

/** Not a share of the machine's memory, so that a run computes the same on any. */
export const FROZEN_CACHE_BYTES = 2 ** 31;

/** As in scoring on a CPU. On a GPU, reading each batch back takes longer than computing it. */
const TOKEN_BUDGET = 1024;

type Model = Pick<Weights, 'backend' | 'parameters' | 'architecture'>;

/** The output of the embeddings and the lowest `layers`, which training does not change, for each passage. */
export class FrozenCache {
  bytes = 0;
  /** By a passage's `ids`, which it keeps when another dictionary is matched on it. */
  private readonly states = new Map<number[], Float32Array>();

  private constructor(readonly layers: number) {}

  /** Holds each of `parts` whole or not at all, up to the first that would take it past `limit` bytes. */
  static async of(
    model: Model,
    layers: number,
    parts: Target[][],
    { limit = FROZEN_CACHE_BYTES, ...watched }: Watched & { limit?: number } = {},
  ): Promise<FrozenCache> {
    const cache = new FrozenCache(layers);
    for (const targets of parts)
      if (!(await cache.add(model, targets.flatMap(windowsOf), limit, watched))) break;
    return cache;
  }

  holds(targets: Target[]): boolean {
    return targets.every(({ passage }) => this.states.has(passage.ids));
  }

  private async add(
    model: Model,
    targets: Target[],
    limit: number,
    { signal, onEvent }: Watched,
  ): Promise<boolean> {
    const { width } = model.architecture.encoder;
    const missing = this.missingFrom(targets);
    const bytes = missing.reduce((sum, { passage }) => sum + 4 * width * passage.ids.length, 0);
    if (this.bytes + bytes > limit) {
      const gibibytes = (count: number): string => `${Number((count / 2 ** 30).toFixed(1))} GiB`;
      const message =
        `The frozen layers run afresh for ${missing.length} texts, as their output (${gibibytes(bytes)}) ` +
        `would take the cache past ${gibibytes(limit)}`;
      notify(onEvent, message);
      return false;
    }

    const computed = new Map<number[], Float32Array>();
    for (const indices of scoringBatches(missing, TOKEN_BUDGET)) {
      if (signal?.aborted) return false;
      const batch = indices.map((index) => missing[index]!);
      try {
        for (const [ids, states] of this.compute(model, batch)) computed.set(ids, states);
      } catch (error) {
        // The step and scoring can split their batches, and compute what is missing here.
        if (isOutOfMemory(error)) return false;
        throw error;
      }
      const done = computed.size;
      onEvent?.({ type: 'progress', task: 'Frozen layers', done, total: missing.length, unit: 'texts' });
      await setImmediate();
    }
    for (const [ids, states] of computed) this.states.set(ids, states);
    this.bytes += bytes;
    return true;
  }

  /** One target for each passage that it lacks. */
  private missingFrom(targets: Target[]): Target[] {
    const byPassage = new Map(targets.map((target) => [target.passage.ids, target]));
    return [...byPassage.values()].filter(({ passage }) => !this.states.has(passage.ids));
  }

  private compute(
    { backend, parameters, architecture }: Model,
    batch: Target[],
  ): Map<number[], Float32Array> {
    const { width } = architecture.encoder;
    // Read outside `tidy`, which would search the array for tensors, number by number.
    const output = backend.tidy(() =>
      encode(backend.ops, parameters, architecture, upload(modelInputs(batch)), NO_DROPOUT, {}, this.layers),
    );
    const values = output.dataSync<'float32'>();
    output.dispose();
    let start = 0;
    return new Map(
      passagesOf(batch).map(({ ids }) => [ids, values.subarray(start, (start += ids.length * width))]),
    );
  }

  /**
   * Gives a batch's `inputs` their `frozenStates`, if it has all of the batch's passages. Given a `model` on a CPU, it
   * computes those that it lacks, such as joined texts. They are not kept, so a resumed run computes just the same.
   */
  supply(inputs: ModelInputs<HostTensor>, targets: Target[], model?: Model): void {
    const missing = this.missingFrom(targets);
    if (missing.length > 0 && (this.bytes === 0 || model?.backend.runtime.device !== 'cpu')) return;
    const computed = missing.length > 0 ? this.compute(model!, missing) : undefined;
    supplyStates(inputs, targets, ({ ids }) => this.states.get(ids) ?? computed!.get(ids)!);
  }
}

/** Gives a batch's `inputs` their `frozenStates`, from each passage's own. */
export function supplyStates(
  inputs: ModelInputs<HostTensor>,
  targets: Target[],
  statesOf: (passage: Passage) => Float32Array,
): void {
  const passages = passagesOf(targets);
  const states = passages.map(statesOf);
  const all = floats(inputs.tokenIds.shape[0]!, states[0]!.length / passages[0]!.ids.length);
  let start = 0;
  for (const state of states) {
    all.values.set(state, start);
    start += state.length;
  }
  inputs.frozenStates = all;
}
