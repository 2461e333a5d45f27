import * as tf from '@tensorflow/tfjs';
import { isOutOfMemory, messageOf } from '../../../errors.js';
import { bidirectional, type GruWay, sizeOf } from '../../core-ops.js';
import type { Ops } from '../../ops.js';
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
  return bidirectional(
    (x, input) => linear(x, input, product),
    (ways) => tf.unstack(recurrences(ways, product)),
  );
}

const byToken = (tensor: Handle): Handle[] => atenList('unbind.int', tensor);

/** A new fp32 [T, W, S, …] copy of W tensors [S, T, …]. */
function tokenMajor(ways: Handle[]): Handle {
  const [texts, tokens, width] = binding.shape(ways[0]!);
  const all = aten('new_empty', ways[0], [tokens, ways.length, texts, width], ScalarType.float32);
  atenList('unbind.int', aten('permute', all, [1, 2, 0, 3])).forEach((own, way) =>
    aten('copy_', own, ways[way]),
  );
  return all;
}

/** [S, T, 3G] gate inputs for each of W ways → [W, S, T, G] states. Each call serves all ways, as calls are the cost. */
function recurrences(ways: GruWay[], product: Product): tf.Tensor {
  const { gateInputs, hidden } = ways[0]!;
  const [texts, tokens, size] = [sizeOf(gateInputs, 0), sizeOf(gateInputs, 1), sizeOf(hidden.weight, 1)];
  const part = (gates: Handle, first: number, count = 1): Handle =>
    aten('narrow', gates, 3, first * size, count * size);
  const inputs = ways.flatMap((way) => [way.gateInputs, way.hidden.weight, way.hidden.bias]);

  return fused(inputs, (handles) => {
    const ofEachWay = (place: number): Handle[] => ways.map((_, way) => handles[3 * way + place]!);
    const gates = tokenMajor(ofEachWay(0)); // [T, W, S, 3G], turned into the gates in place
    const weights = aten('stack', ofEachWay(1)); // [W, 3G, G]
    const biases = aten('unsqueeze', aten('stack', ofEachWay(2)), 1); // [W, 1, 3G]
    const fromState = aten('empty_like', gates);
    const states = aten('new_zeros', gates, [tokens + 1, ways.length, texts, size]);
    const [reset, update, candidate] = [part(gates, 0), part(gates, 1), part(gates, 2)];
    const stateCandidate = part(fromState, 2);

    const [h, r, z, n] = [byToken(states), byToken(reset), byToken(update), byToken(candidate)];
    const [rz, stateRz, stateN] = [
      byToken(part(gates, 0, 2)),
      byToken(part(fromState, 0, 2)),
      byToken(stateCandidate),
    ];
    const transposed = aten('contiguous', aten('mT', weights));
    byToken(fromState).forEach((projected, t) => {
      aten('baddbmm.out', biases, h[t], transposed, 1, 1, projected);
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
      // [T, W, S, 3, G], turned into the gradient of `fromState` in place
      const slopes = aten('stack', [byReset, byUpdate, aten('mul.Tensor', byCandidate, reset)], 3);
      const projectedGradient = aten('flatten.using_ints', slopes, 3);
      const stateGradient = tokenMajor(atenList('unbind.int', outputGradient)); // [T, W, S, G]
      const perGate = aten('unsqueeze', stateGradient, 3);

      const [g, gPerGate, slope] = [byToken(stateGradient), byToken(perGate), byToken(slopes)];
      const [projected, carried] = [byToken(projectedGradient), byToken(update)];
      for (let t = tokens - 1; t >= 0; t--) {
        aten('mul_.Tensor', slope[t], gPerGate[t]);
        if (t > 0) aten('baddbmm_', aten('addcmul_', g[t - 1], g[t], carried[t]), projected[t], weights);
      }

      const inputParts = [part(projectedGradient, 0, 2), aten('mul.Tensor', byCandidate, stateGradient)];
      return ways.flatMap((_, way) => {
        const own = (all: Handle): Handle => aten('transpose.int', aten('select.int', all, 1, way), 0, 1); // [S, T, …]
        const rows = aten('reshape', own(projectedGradient), [-1, 3 * size]);
        return [
          () => aten('cat', inputParts.map(own), 2),
          () => product(aten('t', rows), aten('t', aten('reshape', own(previous), [-1, size]))),
          () => aten('sum.dim_IntList', rows, [0]),
        ];
      });
    }

    return {
      output: aten('permute', aten('narrow', states, 0, 1, tokens), [1, 2, 0, 3]),
      saved: [reset, update, candidate, stateCandidate, previous, weights],
      backward,
    };
  });
}
