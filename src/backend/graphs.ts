import type * as tf from '@tensorflow/tfjs';

/** A deep copy of tensors that are updated in place. */
export interface Snapshot {
  restore(): void;
  /** The Euclidean distance that they have moved since. */
  distance(): number;
  dispose(): void;
}

/** Records device work once, to run it again without the cost of issuing it. */
export interface Graphs {
  /**
   * Returns a function that runs `work`'s kernels again and gives a copy of its result. Numbers are frozen and
   * tensors are read where they lay, so new inputs go in through `overwrite`. Recording may run `work`'s kernels.
   */
  record(work: () => tf.Tensor): () => tf.Tensor;
  /** Does not wait for the device. */
  overwrite(target: tf.Tensor, values: Int32Array | Float32Array): void;
  snapshot(tensors: tf.Tensor[]): Snapshot;
  /** Frees every recording. */
  clear(): void;
}
