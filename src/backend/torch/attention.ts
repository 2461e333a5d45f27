import type * as tf from '@tensorflow/tfjs';
import type { RowLayout } from '../ops.js';
import { aten, atenList, atenNumber, binding, cast, type Handle, type ScalarType, scoped } from './aten.js';
import type { MaskSource } from './dropout.js';
import { fused, fusedByAutograd } from './fused.js';
import { handleOf } from './storage.js';

/** [3, R, heads, L, H / heads] queries, keys and values, and a [R, 1, L, L] mask → [R, heads, L, H / heads] */
type Attend = (qkv: Handle, mask: Handle, dropoutRate: number) => Handle;

export const attendFused: Attend = (qkv, mask, dropoutRate) =>
  aten('scaled_dot_product_attention', ...atenList('unbind.int', qkv), mask, dropoutRate);

/** The kernel that libtorch picks for `attendFused` in training. `math` is the slow one. */
export function fusedAttentionKernel(device: string, type: ScalarType): string {
  return scoped(() => {
    const zeros = (...shape: number[]): Handle => aten('zeros', shape, type, null, device);
    const heads = aten('requires_grad_', zeros(2, 2, 24, 64));
    const choice = atenNumber('_fused_sdp_choice', heads, heads, heads, zeros(2, 1, 24, 24), 0.1);
    return ['math', 'flash', 'memory-efficient', 'cuDNN'][choice] ?? 'unknown';
  });
}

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
  { rowTokens, tokenSlots, mask }: RowLayout<tf.Tensor>,
  heads: number,
  dropoutRate: number,
  attend: Attend,
): tf.Tensor {
  const context = fusedByAutograd([moved(qkv, rowTokens, tokenSlots)], ([inRows]) => {
    const byHead = aten('permute', aten('view', inRows, [...rowTokens.shape, 3, heads, -1]), [2, 0, 3, 1, 4]);
    const attended = attend(byHead, cast(handleOf(mask), binding.scalarType(inRows!)), dropoutRate);
    return aten('reshape', aten('transpose.int', attended, 1, 2), [rowTokens.size, -1]);
  });
  return moved(context, tokenSlots, rowTokens);
}
