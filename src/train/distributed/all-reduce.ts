// The sum does not overlap the backward pass. Its cost and AdamW's stay as ranks are added, and only the passes
// shrink. Frozen weights are left out, so adapters have little to send.
import * as tf from '@tensorflow/tfjs';
import type { Group } from '../../backend/torch/distributed/group.js';
import { Totals } from '../../backend/torch/distributed/totals.js';
import { passagesOf } from '../../data/batch/shape.js';
import type { Target } from '../../data/batch/targets.js';
import { withOutOfMemoryWorded } from '../../errors.js';
import type { Weights } from '../../models/weights.js';
import type { Differentiated } from '../step-inputs.js';

/** What a batch's unused places hold. */
const PADDING_ID = 0;

/**
 * Adds up the ranks' losses and gradients. Each entity's are already weighted as its part of the whole batch, so the
 * plain sum is what one process would have found. Call its methods inside the backend's `tidy`.
 */
export class AllReduce {
  readonly totals: Differentiated;
  private readonly buffer: Totals;

  constructor(group: Group, weights: Weights, termCount: number) {
    const specs = weights.all.map(({ spec }) => spec).filter(({ frozen }) => !frozen);
    const words = specs.findIndex(({ name }) => name === 'encoder.embeddings.word');
    let buffer!: Totals;
    weights.backend.tidy(
      () => void (buffer = new Totals(group, [...specs.map(({ shape }) => shape), [termCount]], words)),
    );
    this.buffer = buffer;
    this.totals = { gradients: buffer.tensors.slice(0, -1), losses: buffer.tensors.at(-1)! };
  }

  /** Takes this rank's terms, if it has a share of the batch. A captured stage needs a result, so it gives one. */
  offer(own?: Differentiated): tf.Tensor {
    this.buffer.set(own && [...own.gradients, own.losses]);
    return own?.losses ?? tf.zeros(this.totals.losses.shape);
  }

  /** Every rank knows the whole `batch`, and so the few rows of the word table that have a gradient anywhere. */
  sum(batch: Target[]): void {
    const rows = new Set([PADDING_ID]);
    for (const { ids } of passagesOf(batch)) for (const id of ids) rows.add(id);
    try {
      this.buffer.sum([...rows]);
    } catch (error) {
      // The other ranks have begun, so the step cannot be tried again.
      throw withOutOfMemoryWorded(error, 'while exchanging gradients');
    }
  }

  dispose(): void {
    this.buffer.dispose();
  }
}
