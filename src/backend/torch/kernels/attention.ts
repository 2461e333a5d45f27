import * as tf from '@tensorflow/tfjs';
import { MASKED, type RowLayout } from '../../ops.js';
import { aten, atenList, binding, cast, type Handle, ScalarType, scoped } from '../aten.js';
import { handleOf, type TorchStorage } from '../storage.js';
import type { Masks } from './dropout.js';
import { fused, fusedByAutograd } from './fused.js';
import { rotated } from './rotary.js';

/** [3, R, heads, L, H / heads] queries, keys and values, and a [R, 1, L, L] mask → [R, heads, L, H / heads] */
type Attend = (qkv: Handle, mask: Handle, dropoutRate: number) => Handle;

/** Far enough below any score, and still finite in fp16. */
const MASKED_IN_FP16 = -3e4;

/** Made once a step in the `type` that attention computes in, so that no layer casts it. */
export function attentionMask(segments: tf.Tensor, type: ScalarType, reach = Infinity): tf.Tensor {
  const [rows, length] = segments.shape as [number, number];
  const masked = type === ScalarType.float16 ? MASKED_IN_FP16 : MASKED;
  return scoped(() => {
    const along = (...shape: number[]): Handle => aten('view', handleOf(segments), shape);
    const apart = aten('new_empty', handleOf(segments), [rows, 1, length, length], type);
    aten('ne.Tensor_out', along(rows, 1, length, 1), along(rows, 1, 1, length), apart);
    if (reach < length - 1) {
      const ahead = aten('triu_', aten('new_ones', apart, [length, length]), reach + 1);
      aten('maximum.out', apart, aten('add.Tensor', ahead, aten('t', ahead)), apart);
    }
    return (tf.backend() as TorchStorage).toTensor(aten('mul_.Scalar', apart, masked));
  });
}

export const attendFused: Attend = (qkv, mask, dropoutRate) =>
  aten('scaled_dot_product_attention', ...atenList('unbind.int', qkv), mask, dropoutRate);

/** On a CPU, the fused kernel's backward pass is slower than plain batched products, and it has no dropout. */
export function attendByProducts(masks: Masks): Attend {
  return (qkv, mask, dropoutRate) => {
    const [query, key, value] = atenList('unbind.int', aten('contiguous', qkv));
    const scale = binding.shape(qkv).at(-1)! ** -0.5;
    const scores = aten('matmul', query, aten('transpose.int', key, -1, -2)); // [R, heads, L, L]
    const weights = aten('_softmax', aten('add.Tensor', mask, scores, scale), -1, false);
    if (dropoutRate === 0) return aten('matmul', weights, value);
    const kept = aten('mul.Tensor', weights, masks.draw(weights, dropoutRate).mask);
    return aten('mul.Scalar', aten('matmul', kept, value), 1 / (1 - dropoutRate));
  };
}

/**
 * A gather whose gradient is the opposite gather and not a scatter. That is exact here: each token has one
 * slot, and what the empty slots compute reaches no token.
 */
function moved(x: tf.Tensor, sources: tf.Tensor, destinations: tf.Tensor): tf.Tensor {
  const select = (rows: Handle, indices: Handle): Handle =>
    aten('index_select', rows, 0, aten('view', indices, [-1]));
  const back = handleOf(destinations);
  return fused([x], ([rows]) => ({
    output: select(rows!, handleOf(sources)),
    saved: [back],
    backward: (gradient) => [() => select(gradient, back)],
  }));
}

export function attention(
  qkv: tf.Tensor,
  { rowTokens, tokenSlots, mask, rotation }: RowLayout<tf.Tensor>,
  heads: number,
  dropoutRate: number,
  attend: Attend,
): tf.Tensor {
  const turned = rotation ? rotated(qkv, rotation, heads) : qkv;
  const context = fusedByAutograd([moved(turned, rowTokens, tokenSlots)], ([inRows]) => {
    const byHead = aten('permute', aten('view', inRows, [...rowTokens.shape, 3, heads, -1]), [2, 0, 3, 1, 4]);
    const attended = attend(byHead, cast(handleOf(mask), binding.scalarType(inRows!)), dropoutRate);
    return aten('reshape', aten('transpose.int', attended, 1, 2), [rowTokens.size, -1]);
  });
  return moved(context, tokenSlots, rowTokens);
}
