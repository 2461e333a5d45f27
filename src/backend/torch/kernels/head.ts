// The head's tensors are small, so each call costs more than its arithmetic. TF.js's own gradients of these take five.
import type * as tf from '@tensorflow/tfjs';
import { MASKED } from '../../ops.js';
import { aten, float32, ScalarType } from '../aten.js';
import { handleOf } from '../storage.js';
import { fused } from './fused.js';

export function tanh(x: tf.Tensor): tf.Tensor {
  return fused([x], ([input]) => {
    const output = aten('tanh', float32(input!));
    return {
      output,
      saved: [output],
      backward: (gradient) => [() => aten('tanh_backward', gradient, output)],
    };
  });
}

export function logSoftmax(x: tf.Tensor): tf.Tensor {
  return fused([x], ([input]) => {
    const output = aten('_log_softmax', float32(input!), -1, false);
    return {
      output,
      saved: [output],
      backward: (gradient) => [
        () => aten('_log_softmax_backward_data', float32(gradient), output, -1, ScalarType.float32),
      ],
    };
  });
}

export function maskedSoftmax(scores: tf.Tensor, mask: tf.Tensor): tf.Tensor {
  return fused([scores], ([input]) => {
    const masked = aten('add.Tensor', float32(input!), aten('rsub.Scalar', handleOf(mask), 1), MASKED);
    const output = aten('_softmax', masked, -1, false);
    return {
      output,
      saved: [output],
      backward: (gradient) => [
        () => aten('_softmax_backward_data', float32(gradient), output, -1, ScalarType.float32),
      ],
    };
  });
}
