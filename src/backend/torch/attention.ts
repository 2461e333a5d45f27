import type * as tf from '@tensorflow/tfjs';
import { sizeOf } from '../core-ops.js';
import { aten, atenList, binding, cast, type Handle } from './aten.js';
import type { MaskSource } from './dropout.js';
import { fusedByAutograd } from './fused.js';
import { handleOf } from './storage.js';

/** [3, R, heads, L, H / heads] queries, keys and values, and a [R, 1, L, L] mask → [R, heads, L, H / heads] */
export type Attend = (qkv: Handle, mask: Handle, dropoutRate: number) => Handle;

export const attendFused: Attend = (qkv, mask, dropoutRate) =>
  aten('scaled_dot_product_attention', ...atenList('unbind.int', qkv), mask, dropoutRate);

/** On a CPU, the fused kernel's backward pass is slower than plain batched products, and it has no dropout. */
export function attendByProducts(masks: MaskSource): Attend {
  return (qkv, mask, dropoutRate) => {
    const [query, key, value] = atenList('unbind.int', aten('contiguous', qkv));
    const scale = binding.shape(qkv).at(-1)! ** -0.5;
    const scores = aten('matmul', query, aten('transpose.int', key, -1, -2)); // [R, heads, L, L]
    const weights = aten('_softmax', aten('add.Tensor', mask, scores, scale), -1, false);
    if (dropoutRate === 0) return aten('matmul', weights, value);
    const kept = aten('mul.Tensor', weights, masks.draw(weights, dropoutRate));
    return aten('mul.Scalar', aten('matmul', kept, value), 1 / (1 - dropoutRate));
  };
}

export function attention(
  qkv: tf.Tensor,
  mask: tf.Tensor,
  heads: number,
  dropoutRate: number,
  attend: Attend,
): tf.Tensor {
  return fusedByAutograd([qkv], ([packed]) => {
    const split = aten('reshape', packed, [sizeOf(mask, 0), sizeOf(mask, -1), 3, heads, -1]);
    const typedMask = cast(handleOf(mask), binding.scalarType(packed!));
    const context = attend(aten('permute', split, [2, 0, 3, 1, 4]), typedMask, dropoutRate);
    return aten('reshape', aten('transpose.int', context, 1, 2), [sizeOf(qkv, 0), -1]);
  });
}
