import * as tf from '@tensorflow/tfjs';
import { isOutOfMemory, messageOf } from '../../../errors.js';
import { bidirectional, sizeOf } from '../../core-ops.js';
import type { Affine, Ops } from '../../ops.js';
import { aten, atenList, autograd, binding, float32, type Handle, ScalarType, scoped } from '../aten.js';
import { handleOf } from '../storage.js';
import { fused, fusedByAutograd } from './fused.js';
import { linear, type Product } from './layers.js';

/** [T, S, H] → [S, T, G], by libtorch's own GRU from the state `start`. `parts` are the two weights, then the two biases. */
function libraryGru(texts: Handle, start: Handle, parts: Handle[], recording: boolean): Handle {
  // cuDNN wants its weights end to end in one buffer, and warns on every call that they are not.
  const buffer = aten(
    'cat',
    parts.map((part) => aten('view', float32(part), [-1])),
  );
  const shapes = parts.map((part) => binding.shape(part));
  const weights = atenList('split_with_sizes', buffer, shapes.map(tf.util.sizeFromShape)).map((flat, index) =>
    aten('view', flat, shapes[index]),
  );
  // has_biases, num_layers, dropout, train, bidirectional, batch_first
  const [states] = atenList('gru.input', texts, start, weights, true, 1, 0, recording, false, false);
  return aten('transpose.int', states, 0, 1);
}

/** Why libtorch's GRU cannot be trained on `device`, as when another version of cuDNN is in the way. */
export function libraryGruFault(device: string): string | undefined {
  const size = 128;
  try {
    scoped(() => {
      const leaf = (...shape: number[]): Handle =>
        aten('requires_grad_', aten('zeros', shape, null, null, device));
      const parts = [leaf(3 * size, size), leaf(3 * size, size), leaf(3 * size), leaf(3 * size)];
      const states = libraryGru(leaf(2, 2, size), leaf(1, 2, size), parts, true);
      autograd(states, parts, aten('detach', states));
    });
    return undefined;
  } catch (error) {
    if (isOutOfMemory(error)) throw error;
    return messageOf(error);
  }
}

/** cuDNN's GRU on a GPU. */
export const libraryBiGru: Ops<tf.Tensor>['biGru'] = (x, { textTokens, reversal }, { forward, backward }) => {
  const [texts, length] = textTokens.shape;
  const select = (rows: Handle, indices: Handle): Handle =>
    aten('index_select', rows, 0, aten('reshape', indices, [-1]));
  const reversed = (byText: Handle): Handle => {
    const shape = binding.shape(byText);
    return aten('view', select(aten('flatten.using_ints', byText, 0, 1), handleOf(reversal)), shape);
  };
  const weights = [forward, backward].flatMap(({ input, hidden }) => [
    input.weight,
    hidden.weight,
    input.bias,
    hidden.bias,
  ]);

  return fusedByAutograd([x, ...weights], ([given, ...parts], recording) => {
    const orders = [handleOf(textTokens), reversed(handleOf(textTokens))].map((order) => aten('t', order));
    const tokens = aten('view', select(float32(given!), aten('cat', orders)), [2, length, texts, -1]);
    const start = aten('new_zeros', tokens, [1, texts, sizeOf(forward.hidden.weight, 1)]);
    const [rightward, leftward] = atenList('unbind.int', tokens).map((read, way) =>
      libraryGru(read, start, parts.slice(4 * way, 4 * way + 4), recording),
    );
    return aten('cat', [rightward, reversed(leftward!)], 2);
  });
};

/**
 * On a CPU, libtorch's GRU projects the padding too, in fp32, and builds an autograd graph of some thirty ops
 * a token. This one projects only real tokens, and takes six ops a token forward and three backward.
 */
export function steppedBiGru(product: Product): Ops<tf.Tensor>['biGru'] {
  return bidirectional((x, textTokens, input, hidden) =>
    recurrence(tf.gather(linear(x, input, product), textTokens), hidden, product),
  );
}

const byToken = (tensor: Handle): Handle[] => atenList('unbind.int', tensor);

/** A new fp32 [T, S, …] copy of [S, T, …]. */
function tokenMajor(tensor: Handle): Handle {
  const CONTIGUOUS = 0;
  return aten(
    '_to_copy',
    aten('transpose.int', tensor, 0, 1),
    ScalarType.float32,
    null,
    null,
    null,
    false,
    CONTIGUOUS,
  );
}

/** [S, T, 3G] gate inputs → [S, T, G] states. */
function recurrence(gateInputs: tf.Tensor, hidden: Affine<tf.Tensor>, product: Product): tf.Tensor {
  const [texts, tokens, size] = [sizeOf(gateInputs, 0), sizeOf(gateInputs, 1), sizeOf(hidden.weight, 1)];
  const part = (gates: Handle, first: number, count = 1): Handle =>
    aten('narrow', gates, 2, first * size, count * size);

  return fused([gateInputs, hidden.weight, hidden.bias], ([given, weight, bias]) => {
    const gates = tokenMajor(given!); // [T, S, 3G], turned into the gates in place
    const fromState = aten('empty_like', gates);
    const states = aten('new_zeros', gates, [tokens + 1, texts, size]);
    const [reset, update, candidate] = [part(gates, 0), part(gates, 1), part(gates, 2)];
    const stateCandidate = part(fromState, 2);

    const [h, r, z, n] = [byToken(states), byToken(reset), byToken(update), byToken(candidate)];
    const [rz, stateRz, stateN] = [
      byToken(part(gates, 0, 2)),
      byToken(part(fromState, 0, 2)),
      byToken(stateCandidate),
    ];
    const transposed = aten('contiguous', aten('t', weight));
    byToken(fromState).forEach((projected, t) => {
      aten('addmm.out', bias, h[t], transposed, 1, 1, projected);
      aten('sigmoid_', aten('add_.Tensor', rz[t], stateRz[t]));
      aten('tanh_', aten('addcmul_', n[t], r[t], stateN[t]));
      aten('lerp.Tensor_out', n[t], h[t], z[t], h[t + 1]);
    });
    const previous = aten('narrow', states, 0, 0, tokens);

    function backward(outputGradient: Handle): (() => Handle)[] {
      // A state's derivatives by the three gates' inputs need no recurrence, so they are computed all at once.
      const byCandidate = aten('tanh_backward', aten('rsub.Scalar', update, 1), candidate);
      const byUpdate = aten('sigmoid_backward', aten('sub.Tensor', previous, candidate), update);
      const byReset = aten('sigmoid_backward', aten('mul.Tensor', byCandidate, stateCandidate), reset);
      // [T, S, 3, G], turned into the gradient of `fromState` in place
      const slopes = aten('stack', [byReset, byUpdate, aten('mul.Tensor', byCandidate, reset)], 2);
      const projectedGradient = aten('view', slopes, [tokens, texts, -1]);
      const stateGradient = tokenMajor(outputGradient); // [T, S, G]
      const perGate = aten('unsqueeze', stateGradient, 2);

      const [g, gPerGate, slope] = [byToken(stateGradient), byToken(perGate), byToken(slopes)];
      const [projected, carried] = [byToken(projectedGradient), byToken(update)];
      for (let t = tokens - 1; t >= 0; t--) {
        aten('mul_.Tensor', slope[t], gPerGate[t]);
        if (t > 0) aten('addmm_', aten('addcmul_', g[t - 1], g[t], carried[t]), projected[t], weight);
      }

      const rows = aten('view', slopes, [-1, 3 * size]);
      const inputParts = [part(projectedGradient, 0, 2), aten('mul.Tensor', byCandidate, stateGradient)];
      return [
        () => aten('transpose.int', aten('cat', inputParts, 2), 0, 1),
        () => product(aten('t', rows), aten('t', aten('view', previous, [-1, size]))),
        () => aten('sum.dim_IntList', rows, [0]),
      ];
    }

    return {
      output: aten('transpose.int', aten('narrow', states, 0, 1, tokens), 0, 1),
      saved: [reset, update, candidate, stateCandidate, previous, weight!],
      backward,
    };
  });
}
