import * as tf from '@tensorflow/tfjs';
import type { AdamWStep } from './adamw.js';
import type { Graphs } from './graphs.js';
import type { Ops } from './ops.js';
import type { Runtime } from './runtime.js';

/** A place to run the model. Members that take or make tensors are called from inside `tidy`. */
export interface Backend {
  runtime: Runtime;
  ops: Ops<tf.Tensor>;
  /** `tf.tidy` on this backend. */
  tidy<Result extends tf.TensorContainer>(work: () => Result): Result;
  /** Fixes the dropout masks that follow. */
  seed(seed: number): void;
  gradients(loss: () => tf.Tensor, inputs: tf.Tensor[]): tf.Tensor[];
  /** The variable that matrix products should read: a half-precision copy, or in fp32 `master` itself. */
  workingCopy(master: tf.Variable): tf.Variable;
  /** Whether layer norms should read working copies, which puts the residual stream in their precision. */
  reducesNorms?: boolean;
  /**
   * A working matrix laid out for quicker products, if that pays here. Only `linear` can read it. It has no gradient, and passes
   * one on to its input only if it is packed `withBackward`.
   */
  packed?: (weight: tf.Tensor, withBackward: boolean) => tf.Tensor;
  /** Updates weights and moments. Returns the gradient norm before clipping. */
  adamW(step: AdamWStep): tf.Tensor;
  /** Absent where there are none to be had, and a reason where there should be. */
  graphs?: Graphs | { missing: string };
  /** Returns freed memory to the system, if the backend keeps any for reuse. */
  trim?(): void;
}

/** TF.js has one current backend for the whole process, so it is handed back to the caller's own code. */
export function tidyOn(backendName: string): Backend['tidy'] {
  return (work) => {
    tf.backend();
    const previous = tf.getBackend();
    if (previous === backendName) return tf.tidy(work);
    // For a backend that starts synchronously, the switch is complete before the promise is returned.
    void tf.setBackend(backendName);
    try {
      return tf.tidy(work);
    } finally {
      void tf.setBackend(previous);
    }
  };
}

type Tape = NonNullable<ReturnType<typeof tf.engine>['state']['activeTape']>;

/**
 * TF.js keeps every saved tensor and every intermediate gradient until the backward pass is over, which doubles
 * a step's memory. The tape visits each op once, so when it reaches one, the one before can be freed.
 */
function freeAsItGoes(tape: Tape): void {
  let finished: tf.Tensor[] = [];
  for (const node of tape) {
    const { gradient, saved = [] } = node;
    node.gradient &&= (outputGradients) => {
      tf.dispose(finished);
      finished = [...saved, ...outputGradients];
      const byInput = gradient!(outputGradients);
      if (tf.getGradient(node.kernelName)) return byInput;
      // A custom gradient may hand back the very tensor that it was given, which is soon to be freed.
      for (const [input, of] of Object.entries(byInput as unknown as Record<string, () => tf.Tensor>))
        if (outputGradients.includes(of())) Object.assign(byInput, { [input]: () => tf.clone(of()) });
      return byInput;
    };
  }
}

export function tapeGradients(loss: () => tf.Tensor, inputs: tf.Tensor[]): tf.Tensor[] {
  const engine = tf.engine();
  try {
    return engine.gradients(() => {
      const value = loss();
      freeAsItGoes(engine.state.activeTape);
      return value;
    }, inputs).grads;
  } catch (error) {
    // TF.js frees what its tape saved only after a backward pass that succeeds.
    engine.state.activeTape?.forEach((node) => tf.dispose(node.saved));
    throw error;
  }
}
