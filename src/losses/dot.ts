import * as tf from '@tensorflow/tfjs';

/** Σ weights × values, as the product of a row and a column, which is one kernel launch each way. */
export function dot(weights: tf.Tensor, values: tf.Tensor): tf.Tensor {
  return tf.reshape(tf.matMul(tf.reshape(weights, [1, 1, -1]), tf.reshape(values, [1, -1, 1])), []);
}
