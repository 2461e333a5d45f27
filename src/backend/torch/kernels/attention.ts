import * as tf from '@tensorflow/tfjs';
import { MASKED, type RowLayout } from '../../ops.js';
import { aten, atenList, binding, cast, float32, type Handle, ScalarType, scoped } from '../aten.js';
import { handleOf, type TorchStorage } from '../storage.js';
import type { Masks } from './dropout.js';
import { fused, fusedByAutograd } from './fused.js';
import { rotated } from './rotary.js';

/** [N, 3H] queries, keys and values → [N, H] */
type Attend = (qkv: tf.Tensor, layout: RowLayout<tf.Tensor>, heads: number, dropoutRate: number) => tf.Tensor;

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

export const attendFused: Attend = (qkv, { rowTokens, tokenSlots, mask }, heads, dropoutRate) => {
  const context = fusedByAutograd([moved(qkv, rowTokens, tokenSlots)], ([inRows]) => {
    const byHead = aten('permute', aten('view', inRows, [...rowTokens.shape, 3, heads, -1]), [2, 0, 3, 1, 4]);
    const given = [...atenList('unbind.int', byHead), cast(handleOf(mask), binding.scalarType(inRows!))];
    const attended = aten('scaled_dot_product_attention', ...given, dropoutRate);
    return aten('reshape', aten('transpose.int', attended, 1, 2), [rowTokens.size, -1]);
  });
  return moved(context, tokenSlots, rowTokens);
};

const counting = (count: number): Handle => aten('arange', count, ScalarType.int32);

/** [N, heads × D] → [heads × R, L, D]. One gather both seats the tokens and sets the heads apart. */
function intoHeads(tokens: Handle, rowTokens: Handle, heads: number): Handle {
  const width = binding.shape(tokens)[1]! / heads;
  const places = aten('add.Tensor', aten('view', counting(heads), [-1, 1, 1]), rowTokens, heads);
  const seated = aten('index_select', aten('reshape', tokens, [-1, width]), 0, aten('view', places, [-1]));
  return aten('view', seated, [-1, binding.shape(rowTokens)[1], width]);
}

/** The opposite of `intoHeads`, and its gradient, as in `moved`. */
function fromHeads(seated: Handle, tokenSlots: Handle, heads: number): Handle {
  const [count, length, width] = binding.shape(seated) as [number, number, number];
  const slots = (count * length) / heads;
  const places = aten('add.Tensor', aten('view', tokenSlots, [-1, 1]), counting(heads), slots);
  const tokens = aten('index_select', aten('view', seated, [-1, width]), 0, aten('view', places, [-1]));
  return aten('view', tokens, [-1, heads * width]);
}

/** In half precision, libtorch takes what is left of a row past its last 32 scores one by one. */
function softmax(scores: Handle): Handle {
  const isWhole = binding.shape(scores).at(-1)! % 32 === 0;
  return cast(aten('_softmax', isWhole ? scores : float32(scores), -1, false), binding.scalarType(scores));
}

/** On a CPU, the fused kernel's backward pass is slower than plain batched products, and it has no dropout. */
export function attendByProducts(masks: Masks): Attend {
  return (qkv, layout, heads, dropoutRate) =>
    fused([qkv], ([tokens]) => {
      const [rowTokens, tokenSlots] = [handleOf(layout.rowTokens), handleOf(layout.tokenSlots)];
      const type = binding.scalarType(tokens!);
      const seated = intoHeads(tokens!, rowTokens, 3 * heads);
      const [query, key, value] = atenList('chunk', seated, 3); // each [heads × R, L, D]
      const [scale, lift] = [binding.shape(seated)[2]! ** -0.5, 1 / (1 - dropoutRate)];
      const product = (into: Handle, a: Handle, b: Handle, factor: number): Handle =>
        aten('baddbmm_', into, a, b, 0, factor);

      const mask = aten('transpose.int', cast(handleOf(layout.mask), type), 0, 1); // [1, R, L, L]
      const scores = aten('bmm', query, aten('mT', key)); // [heads × R, L, L]
      const byHead = aten('view', scores, binding.shape(mask).with(0, heads));
      aten('add.out', mask, byHead, scale, byHead);
      const weights = softmax(scores);
      const keeps = dropoutRate > 0 ? masks.draw(weights, dropoutRate).mask : undefined;
      const kept = keeps ? aten('mul.out', weights, keeps, scores) : weights;
      return {
        output: fromHeads(product(aten('empty_like', query), kept, value!, lift), tokenSlots, heads),
        saved: [seated, weights, kept, rowTokens, tokenSlots, ...(keeps ? [keeps] : [])],
        backward(outputGradient) {
          const gradient = intoHeads(cast(outputGradient, type), rowTokens, heads);
          const [query, key, value] = atenList('chunk', seated, 3);
          const byKept = aten('bmm', gradient, aten('mT', value));
          if (keeps) aten('mul_.Tensor', byKept, keeps);
          const byScores = aten('_softmax_backward_data', byKept, weights, -1, type);
          const all = aten('empty_like', seated);
          const [byQuery, byKey, byValue] = atenList('chunk', all, 3);
          product(byQuery!, byScores, key!, scale * lift);
          product(byKey!, aten('mT', byScores), query!, scale * lift);
          product(byValue!, aten('mT', kept), gradient, lift);
          return [() => fromHeads(all, tokenSlots, 3 * heads)];
        },
      };
    });
}

export function attentionBy(attend: Attend): Attend {
  return (qkv, layout, heads, dropoutRate) =>
    attend(layout.rotation ? rotated(qkv, layout.rotation, heads) : qkv, layout, heads, dropoutRate);
}
