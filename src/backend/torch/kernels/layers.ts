import * as tf from '@tensorflow/tfjs';
import { type Activation, ADAPTER_SCALE, type Dense, type Norm } from '../../ops.js';
import { aten, atenList, binding, cast, type Handle, ScalarType } from '../aten.js';
import { handleOf } from '../storage.js';
import { fused } from './fused.js';
import { oneDnnLinear, packedMatrixOf } from './packed.js';

/** rows × weightᵀ + bias */
export type Product = (rows: Handle, weight: Handle, bias?: Handle) => Handle;

export const defaultProduct: Product = (rows, weight, bias) => aten('linear', rows, weight, bias ?? null);

/** In multiplications. Below it, compiling a oneDNN kernel for a new shape takes longer than the kernel saves. */
const LARGE_PRODUCT = 2 ** 25;

/**
 * libtorch gives fp32 products to MKL, which on AMD CPUs is half as quick as oneDNN's AVX-512 kernels. Without
 * AVX-512, or given a transposed weight, oneDNN takes an older kernel that corrupts memory when a signal arrives.
 */
export const oneDnnProduct: Product = (rows, weight, bias) => {
  const multiplications = binding
    .shape(weight)
    .reduce((count, size) => count * size, binding.shape(rows)[0]!);
  return binding.scalarType(weight) === ScalarType.float32 && multiplications >= LARGE_PRODUCT
    ? oneDnnLinear(rows, aten('contiguous', weight), bias)
    : defaultProduct(rows, weight, bias);
};

function asRows(x: Handle, type: ScalarType): Handle {
  return aten('reshape', cast(x, type), [-1, binding.shape(x).at(-1)]);
}

/** ADAPTER_SCALE × a × b, in one kernel. */
function scaledProduct(a: Handle, b: Handle): Handle {
  const output = aten('new_empty', a, [binding.shape(a)[0], binding.shape(b)[1]]);
  return aten('addmm_', output, a, b, 0, ADAPTER_SCALE);
}

export function linear(
  x: tf.Tensor,
  layer: Dense<tf.Tensor>,
  product: Product,
  activation?: Activation,
): tf.Tensor {
  if (activation === 'geglu') return geglu(linear(x, layer, product));
  const packed = packedMatrixOf(layer.weight);
  const fusesActivation = packed && !packed.backward;
  if (activation && !fusesActivation) return gelu(linear(x, layer, product));
  const adapter = layer.adapter ? [layer.adapter.down, layer.adapter.up] : [];

  return fused(
    [x, layer.weight, ...adapter, ...(layer.bias ? [layer.bias] : [])],
    ([input, weight, ...rest]) => {
      const [down, up] = rest.splice(0, adapter.length);
      const type = packed?.type ?? binding.scalarType(weight!);
      const rows = asRows(input!, type); // [rows, in]
      const [bias] = rest;
      const low = down && scaledProduct(rows, aten('t', down)); // [rows, rank]
      // A packed product has a pass over its output anyway, in which it can add the adapter's.
      const lift = type === ScalarType.bfloat16 ? oneDnnLinear : defaultProduct;
      const output = packed
        ? packed.forward(rows, low ? lift(low, up!, bias) : bias, activation)
        : product(rows, weight!, bias);
      if (low && !packed) aten('addmm_', output, low, aten('t', up));
      return {
        output: aten('view', output, x.shape.with(-1, layer.weight.shape[0])),
        saved: [rows, ...(packed?.held ?? [weight!]), ...(low ? [low, down, up!] : [])],
        backward(outputGradient) {
          const gradient = asRows(outputGradient, type); // [rows, out]
          const lowGradient = up && scaledProduct(gradient, up); // [rows, rank]
          function inputGradient(): Handle {
            if (packed) return packed.backward!(gradient, lowGradient && aten('mm', lowGradient, down));
            const through = product(gradient, aten('t', weight));
            return lowGradient ? aten('addmm_', through, lowGradient, down) : through;
          }
          const byAdapter = [
            () => aten('mm', aten('t', lowGradient), rows),
            () => aten('mm', aten('t', gradient), low),
          ];
          return [
            () => aten('view', inputGradient(), x.shape),
            () => product(aten('t', gradient), aten('t', rows)),
            ...(low ? byAdapter : []),
            () => aten('sum.dim_IntList', gradient, [0]),
          ];
        },
      };
    },
  );
}

function gelu(x: tf.Tensor): tf.Tensor {
  return fused([x], ([input]) => ({
    output: aten('gelu', input),
    saved: [input!],
    backward: (gradient) => [() => aten('gelu_backward', cast(gradient, binding.scalarType(input!)), input)],
  }));
}

function geglu(x: tf.Tensor): tf.Tensor {
  return fused([x], ([both]) => {
    const [first, gate] = atenList('chunk', both, 2, -1);
    // libtorch gives only a contiguous tensor to oneDNN, whose GELU is the quicker.
    const input = aten('contiguous', first);
    const activated = aten('gelu', input);
    return {
      output: aten('mul.Tensor', activated, gate),
      saved: [input, gate!, activated],
      backward(outputGradient) {
        const gradient = cast(outputGradient, binding.scalarType(input));
        const byInput = aten('gelu_backward', aten('mul.Tensor', gradient, gate), input);
        return [() => aten('cat', [byInput, aten('mul.Tensor', gradient, activated)], -1)];
      },
    };
  });
}

export function castLike(x: tf.Tensor, like: tf.Tensor): tf.Tensor {
  const [from, to] = [x, like].map((tensor) => binding.scalarType(handleOf(tensor)));
  if (from === to) return x;
  return fused([x], ([given]) => ({
    output: cast(given!, to!),
    saved: [],
    backward: (gradient) => [() => cast(gradient, from!)],
  }));
}

/** It computes in the precision of its weight, and gives that. */
export function layerNorm(x: tf.Tensor, norm: Norm<tf.Tensor>, epsilon: number): tf.Tensor {
  const width = x.shape.slice(-1);
  const trains = !(norm.weight instanceof tf.Variable) || norm.weight.trainable;
  return fused([x, norm.weight, ...(norm.bias ? [norm.bias] : [])], ([given, weight, bias = null]) => {
    const type = binding.scalarType(weight!);
    const [input, givenType] = [cast(given!, type), binding.scalarType(given!)];
    const [output, mean, scale] = atenList('native_layer_norm', input, width, weight, bias, epsilon);
    return {
      output: output!,
      saved: [input, mean!, scale!, weight!, ...(bias ? [bias] : [])],
      backward(outputGradient) {
        const saved = [cast(outputGradient, type), input, width, mean, scale, weight, bias];
        const results = atenList('native_layer_norm_backward', ...saved, [
          true,
          trains,
          trains && bias !== null,
        ]);
        // Once here, where each table of the embeddings would widen it again.
        results[0] = cast(results[0]!, givenType);
        return results.slice(0, bias ? 3 : 2).map((result) => () => result);
      },
    };
  });
}
