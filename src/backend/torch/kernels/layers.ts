import type * as tf from '@tensorflow/tfjs';
import type { Affine, Dense } from '../../ops.js';
import { aten, atenList, binding, cast, type Handle, isHalf, ScalarType, scoped } from '../aten.js';
import { handleOf, type TorchStorage } from '../storage.js';
import { aside } from '../streams.js';
import { fused } from './fused.js';

/** rows × weightᵀ + bias */
export type Product = (rows: Handle, weight: Handle, bias?: Handle) => Handle;

export const defaultProduct: Product = (rows, weight, bias) => aten('linear', rows, weight, bias ?? null);

/** A half-precision product with an fp32 result, which the optimiser then need not widen. Only a GPU has it. */
export const wideProduct: Product = (rows, weight) =>
  isHalf(weight)
    ? aten('mm.dtype', rows, aten('t', weight), ScalarType.float32)
    : defaultProduct(rows, weight);

interface Products {
  product: Product;
  /** For the weight's gradient. */
  weightProduct: Product;
}

/** In multiplications. Below it, compiling a oneDNN kernel for a new shape takes longer than the kernel saves. */
const LARGE_PRODUCT = 2 ** 27;

/**
 * libtorch gives fp32 products to MKL, which on AMD CPUs is half as quick as oneDNN's AVX-512 kernels. Without
 * AVX-512, or given a transposed weight, oneDNN takes an older kernel that corrupts memory when a signal arrives.
 */
export const oneDnnProduct: Product = (rows, weight, bias) => {
  const multiplications = binding
    .shape(weight)
    .reduce((count, size) => count * size, binding.shape(rows)[0]!);
  return binding.scalarType(weight) === ScalarType.float32 && multiplications >= LARGE_PRODUCT
    ? aten('mkldnn::_linear_pointwise', rows, aten('contiguous', weight), bias ?? null, 'none', [], '')
    : defaultProduct(rows, weight, bias);
};

function asRows(x: Handle, type: ScalarType): Handle {
  return aten('reshape', cast(x, type), [-1, binding.shape(x).at(-1)]);
}

/** The rows that a packed weight is laid out for. Others work too. */
const PACKED_ROWS = 1024;
const packed = new WeakSet<object>();

/** A copy in oneDNN's own layout, which it would otherwise make for each product. It has no gradient. */
export function packedWeight(weight: tf.Tensor, storage: TorchStorage): tf.Tensor {
  const copy = scoped(() =>
    storage.toTensor(aten('mkldnn::_reorder_linear_weight', handleOf(weight), PACKED_ROWS)),
  );
  packed.add(copy.dataId);
  return copy;
}

function packedLinear(x: tf.Tensor, layer: Dense<tf.Tensor>, activation?: 'gelu'): tf.Tensor {
  return fused(layer.bias ? [x, layer.weight, layer.bias] : [x, layer.weight], ([input, weight, bias]) => {
    // With gelu, "none" names the exact kind.
    const [kind, algorithm] = activation ? [activation, 'none'] : ['none', ''];
    const output = aten(
      'mkldnn::_linear_pointwise',
      cast(input!, binding.scalarType(weight!)),
      weight,
      bias ?? null,
      kind,
      [],
      algorithm,
    );
    return { output, saved: [], backward: () => [] };
  });
}

export function linear(
  x: tf.Tensor,
  layer: Dense<tf.Tensor>,
  products: Products,
  activation?: 'gelu',
): tf.Tensor {
  if (packed.has(layer.weight.dataId)) return packedLinear(x, layer, activation);
  if (activation) return gelu(linear(x, layer, products));
  const { product, weightProduct } = products;
  return fused(layer.bias ? [x, layer.weight, layer.bias] : [x, layer.weight], ([input, weight, bias]) => {
    const type = binding.scalarType(weight!);
    const rows = asRows(input!, type); // [rows, in]
    return {
      output: aten('view', product(rows, weight!, bias), x.shape.with(-1, layer.weight.shape[0])),
      saved: [rows, weight!],
      backward(outputGradient) {
        const gradient = asRows(outputGradient, type); // [rows, out]
        return [
          () => aten('view', product(gradient, aten('t', weight)), x.shape),
          () => aside(() => weightProduct(aten('t', gradient), aten('t', rows))),
          () => aside(() => aten('sum.dim_IntList', gradient, [0])),
        ];
      },
    };
  });
}

function gelu(x: tf.Tensor): tf.Tensor {
  return fused([x], ([input]) => ({
    output: aten('gelu', input),
    saved: [input!],
    backward: (gradient) => [() => aten('gelu_backward', cast(gradient, binding.scalarType(input!)), input)],
  }));
}

/**
 * It computes in the precision of its weight, which is then that of the residual stream. A GPU finds the weights'
 * gradients with a kernel of their own, so there they are asked for `apart`, and the input's need not wait.
 */
export function layerNorm(
  x: tf.Tensor,
  norm: Affine<tf.Tensor>,
  epsilon: number,
  gradients: 'together' | 'apart',
): tf.Tensor {
  const width = x.shape.slice(-1);
  return fused([x, norm.weight, norm.bias], ([given, weight, bias]) => {
    const type = binding.scalarType(weight!);
    const input = cast(given!, type);
    const [output, mean, scale] = atenList('native_layer_norm', input, width, weight, bias, epsilon);
    return {
      output: output!,
      saved: [input, mean!, scale!, weight!, bias!],
      backward(outputGradient) {
        const saved = [cast(outputGradient, type), input, width, mean, scale, weight, bias];
        const by = (...wanted: boolean[]): Handle[] =>
          atenList('native_layer_norm_backward', ...saved, wanted);
        const results =
          gradients === 'together'
            ? by(true, true, true)
            : [by(true, false, false)[0]!, ...aside(() => by(false, true, true)).slice(1)];
        return results.map((result) => () => result);
      },
    };
  });
}
