import * as tf from '@tensorflow/tfjs';
import type { ModelOutputs } from './bert-dca.js';
import type { LossInputs } from './inputs.js';

interface Loss {
  crossEntropy: tf.Tensor;
  /** Before it is weighted by λ. */
  dictionary: tf.Tensor;
  total: tf.Tensor;
}

/** CrossEntropy(p, y) + λ Σ (α − v)² */
export function loss(outputs: ModelOutputs<tf.Tensor>, inputs: LossInputs<tf.Tensor>, lambda: number): Loss {
  const crossEntropy = tf.neg(tf.sum(tf.mul(tf.logSoftmax(outputs.logits), inputs.labelWeights)));
  if (!outputs.attention)
    return { crossEntropy, dictionary: tf.zerosLike(crossEntropy), total: crossEntropy };
  const { shape } = outputs.attention;
  const attention = inputs.averaging
    ? tf.reshape(tf.matMul(inputs.averaging, tf.reshape(outputs.attention, [1, ...shape])), shape)
    : outputs.attention;
  const distances = tf.sum(tf.square(tf.sub(attention, inputs.wantedAttention)), 1); // [E]
  const dictionary = tf.sum(tf.mul(distances, inputs.dictionaryWeights));
  return { crossEntropy, dictionary, total: tf.add(crossEntropy, tf.mul(dictionary, lambda)) };
}
