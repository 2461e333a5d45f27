// What a researcher writes. The axis letters are explained in src/backend/ops.ts.
import type * as tf from '@tensorflow/tfjs';

/** One pass over E entities, whose longest text has T tokens, with C labels. Every tensor is float32. */
export interface OwnLossInputs {
  /** The TensorFlow.js that is training, so that a module need import nothing. */
  tf: typeof tf;
  /** [E, C] */
  logits: tf.Tensor;
  /** [E, C] */
  probabilities: tf.Tensor;
  /** [E, T] α, if the model has the semantic attention. It is 0 past a text's end. */
  attention?: tf.Tensor;
  /** [E, T] β, if the model has the dictionary channel. */
  dictionaryAttention?: tf.Tensor;
  /** [E, C] One-hot, or a teacher's probabilities. */
  labels: tf.Tensor;
  /** [E, T] 1 at a text's tokens, and 0 past its end. */
  tokenMask: tf.Tensor;
  /** [E, T] 1 at dictionary words outside the entity. */
  dictionaryWords: tf.Tensor;
  /** [E, T] How many tokens each lies after the entity; negative before it. */
  distances: tf.Tensor;
  /** [E] Equal for the entities of one text. It is −1 in rows that only fill a captured step's shape. */
  textIds: tf.Tensor;
  /** Those of the term's `constants`. */
  constants: Record<string, tf.Tensor>;
  /** The term's `settings`, as the config has them. */
  settings: Record<string, number>;
  /** The same values, through which no gradient flows. */
  stopGradient: (x: tf.Tensor) => tf.Tensor;
}

/** A term of the loss that the user writes. Its mean over a batch, times its weight, is added to the loss. */
export interface OwnLoss {
  /** In camel case. Its settings are `loss.terms.NAME.*`, and it is logged as `NAMELoss`. */
  name: string;
  /** Their defaults. `weight` is 1 unless it is given. */
  settings?: Record<string, number>;
  /** Arrays for `value` to read as tensors, since a step that makes tensors of its own cannot be captured. */
  constants?(labelNames: string[], settings: Record<string, number>): Record<string, number[] | number[][]>;
  /** [E] Each entity's loss, or nothing if the model lacks what the term is about. */
  value(inputs: OwnLossInputs): tf.Tensor | undefined;
}
