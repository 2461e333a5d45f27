// Matrices that do not train, laid out once for oneDNN, which would otherwise do that for each product.
import type * as tf from '@tensorflow/tfjs';
import { aten, binding, borrow, cast, float32, type Handle, ScalarType, scoped } from '../aten.js';
import { handleOf, type TorchStorage } from '../storage.js';

/** rows × matrixᵀ + addend, and then GELU if asked. The addend is a bias, or has a row for each of `rows`. */
export type FixedProduct = (rows: Handle, addend?: Handle, activation?: 'gelu') => Handle;

/** Packs a matrix. The product reads the tensors in `held`. */
export type Packer = (matrix: Handle) => { product: FixedProduct; held: Handle[] };

interface PackedMatrix {
  /** Of the rows that it takes and gives. */
  type: ScalarType;
  forward: FixedProduct;
  /** With the matrix transposed, for the input's gradient. */
  backward?: FixedProduct;
  /** What those two read. */
  held: Handle[];
}

/** The rows that a matrix is laid out for. Others work too. */
const PACKED_ROWS = 1024;

/** Unlike libtorch's `linear`, this adds the bias in the product's own pass. */
export function oneDnnLinear(rows: Handle, weight: Handle, bias?: Handle, activation?: 'gelu'): Handle {
  // With gelu, "none" names the exact kind.
  const finish = activation ? [activation, [], 'none'] : ['none', [], ''];
  return aten('mkldnn::_linear_pointwise', rows, weight, bias ?? null, ...finish);
}

export const packBf16: Packer = (matrix) => {
  const weight = aten('mkldnn::_reorder_linear_weight', matrix, PACKED_ROWS);
  return {
    held: [weight],
    product(rows, addend, activation) {
      if (!addend || binding.shape(addend).length === 1)
        return oneDnnLinear(rows, weight, addend, activation);
      const output = aten('mkldnn::_linear_pointwise.binary', rows, addend, weight, null, 'add');
      return activation ? aten('gelu_', output) : output;
    },
  };
};

/** oneDNN's quick kernels take activations as unsigned bytes. */
const ZERO_POINT = 128;

/** The bytes on each side of the zero point. It is one short of 127, since in bf16 the scale itself is rounded. */
const TOKEN_STEPS = 126;

/** [rows, 1] The largest magnitude in each row, which is never quite zero. */
function rowPeaks(rows: Handle): Handle {
  const type = binding.scalarType(rows);
  // Floats that are not negative rank as their bits do, and libtorch is far quicker to find the largest integer.
  const bits = aten(
    'view.dtype',
    aten('abs', rows),
    type === ScalarType.float32 ? ScalarType.int32 : ScalarType.int16,
  );
  const largest = aten('view.dtype', aten('amax', bits, [1], true), type);
  return aten('clamp_min_', largest, 1e-30);
}

/** Wider blocks flatten outliers further, and cost more. */
const ROTATED_BLOCK = 32;

/** Hadamard's matrix of ±1, as large as divides `width`, up to `ROTATED_BLOCK`. Its square is its size times the identity. */
function hadamardFor(width: number): Handle {
  const size = Math.min(width & -width, ROTATED_BLOCK);
  const isOdd = (bits: number): boolean => bits !== 0 && !isOdd(bits & (bits - 1));
  const signs = Float32Array.from({ length: size * size }, (_, place) =>
    isOdd(Math.floor(place / size) & (place % size)) ? -1 : 1,
  );
  return aten('clone', borrow(signs, [size, size], ScalarType.float32));
}

/** Mixes each block of each row. */
function rotated(rows: Handle, hadamard: Handle): Handle {
  const blocks = aten('reshape', rows, [-1, binding.shape(hadamard)[0]]);
  return aten('view', aten('mm', blocks, hadamard), binding.shape(rows));
}

/**
 * A few channels of an encoder are a hundred times the rest, and would leave the rest a step or two of a byte. So the
 * rows and the matrix are first rotated alike, which spreads those channels and leaves the product as it was.
 *
 * Each output has a scale of its own, and so has each token, whose result thus owes nothing to its batch. Without
 * VNNI, pairs of products are summed in 16 bits, which only weights of 7 bits are sure to fit.
 */
export function packInt8(weightBits: 7 | 8): Packer {
  return (matrix) => {
    const signs = hadamardFor(binding.shape(matrix)[1]!);
    const hadamard = cast(signs, binding.scalarType(matrix));
    const wide = rotated(float32(matrix), signs);
    const scales = aten('div_.Scalar', rowPeaks(wide), 2 ** (weightBits - 1) - 1);
    const bytes = cast(aten('round_', aten('div_.Tensor', wide, scales)), ScalarType.int8);
    const weight = aten('onednn::qlinear_prepack', bytes, [PACKED_ROWS, binding.shape(matrix)[1]]);
    const outputScales = aten(
      'div.Scalar',
      aten('view', scales, [-1]),
      TOKEN_STEPS * binding.shape(signs)[0]!,
    );
    const zeros = aten('zeros_like', outputScales, ScalarType.int32);
    // A whole row of them, since libtorch vectorises over no more than one repeated number.
    const zeroPoint = aten('new_full', matrix, binding.shape(matrix).slice(1), ZERO_POINT);
    const product: FixedProduct = (given, addend, activation) => {
      const rows = rotated(given, hadamard);
      const peaks = rowPeaks(rows);
      const shifted = aten('addcmul.out', zeroPoint, rows, aten('reciprocal', peaks), TOKEN_STEPS, rows);
      // A cast alone would round down and bias every product. Both casts are vectorised, and the direct one is not.
      const tokenBytes = cast(cast(aten('round_', shifted), ScalarType.int16), ScalarType.uint8);
      const sums = aten(
        'onednn::qlinear_pointwise',
        ...[tokenBytes, 1, ZERO_POINT, weight, outputScales, zeros],
        // No bias, an output that is not quantised, and no activation
        ...[null, 1, 0, binding.scalarType(rows), 'none', [], ''],
      );
      const output = addend
        ? aten('addcmul.out', addend, sums, peaks, 1, sums)
        : aten('mul_.Tensor', sums, peaks);
      return activation ? aten('gelu_', output) : output;
    };
    return { product, held: [weight, outputScales, zeros, zeroPoint, hadamard] };
  };
}

const matrices = new WeakMap<object, PackedMatrix>();

export function packedMatrixOf(weight: tf.Tensor): PackedMatrix | undefined {
  return matrices.get(weight.dataId);
}

/** A tensor that stands for the packed `weight`. Only `linear` can read it. */
export function packedWeight(
  weight: tf.Tensor,
  withBackward: boolean,
  pack: Packer,
  storage: TorchStorage,
): tf.Tensor {
  return scoped(() => {
    const matrix = handleOf(weight);
    const forward = pack(matrix);
    const backward = withBackward ? pack(aten('contiguous', aten('t', matrix))) : undefined;
    const held = [...forward.held, ...(backward?.held ?? [])];
    const standIn = storage.standIn(weight.shape, held);
    matrices.set(standIn.dataId, {
      type: binding.scalarType(matrix),
      forward: forward.product,
      backward: backward?.product,
      held,
    });
    return standIn;
  });
}
