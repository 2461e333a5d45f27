import * as tf from '@tensorflow/tfjs';
import { bidirectional, sizeOf } from '../core-ops.js';
import { aten, atenList, float32 } from './aten.js';
import { fusedByAutograd } from './fused.js';

/** libtorch's own GRU, which is cuDNN's on a GPU. */
export const libraryBiGru = bidirectional((x, slots, input, hidden) =>
  fusedByAutograd(
    [tf.gather(x, slots), input.weight, hidden.weight, input.bias, hidden.bias],
    (inputs, recording) => {
      const [texts, ...weights] = inputs.map(float32);
      const start = aten('new_zeros', texts, [1, sizeOf(slots, 0), sizeOf(hidden.weight, 1)]);
      // has_biases, num_layers, dropout, train, bidirectional, batch_first
      return atenList('gru.input', texts, start, weights, true, 1, 0, recording, false, true)[0]!;
    },
  ),
);
