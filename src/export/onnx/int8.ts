import type { Graph, Value } from './graph.js';

/** [in, out] */
export interface Matrix {
  name: string;
  shape: number[];
  values(): Float32Array;
}

/** Without VNNI, x86 adds two byte products in 16 bits. With weights this small, that cannot overflow. */
const WEIGHT_LIMIT = 63;
const ACTIVATION_LIMIT = 127;
const ACTIVATION_ZERO = 128;
const LEAST_SCALE = 1e-20;

function columnScales(matrix: Float32Array, columns: number): Float32Array {
  const largest = new Float32Array(columns);
  for (let row = 0; row < matrix.length; row += columns) {
    for (let column = 0; column < columns; column++) {
      const size = Math.abs(matrix[row + column]!);
      if (size > largest[column]!) largest[column] = size;
    }
  }
  return largest.map((size) => Math.max(size / WEIGHT_LIMIT, LEAST_SCALE));
}

function quantized(matrix: Float32Array, scales: Float32Array): Int8Array {
  const bytes = new Int8Array(matrix.length);
  for (let row = 0; row < matrix.length; row += scales.length) {
    for (let column = 0; column < scales.length; column++)
      bytes[row + column] = Math.round(matrix[row + column]! / scales[column]!);
  }
  return bytes;
}

/**
 * [N, in] × matrix in integers. Each token has a scale of its own: ONNX's DynamicQuantizeLinear takes one from
 * the whole batch, which would let a text's batch mates change its result.
 */
export function quantizedProduct(graph: Graph, x: Value, matrix: Matrix): Value {
  const op = graph.op.bind(graph);
  const { name, shape } = matrix;
  const scales = columnScales(matrix.values(), shape[1]!);
  const weights = graph.initializer({
    name,
    shape,
    type: 'int8',
    values: () => quantized(matrix.values(), scales),
  });
  const weightScales = graph.initializer({
    name: `${name}.scales`,
    shape: [scales.length],
    type: 'float32',
    values: () => scales,
  });

  const [most, least] = ['ReduceMax', 'ReduceMin'].map((reduce) => op(reduce, [x], { axes: [1] })); // [N, 1]
  const largest = op('Max', [most!, op('Neg', [least!]), graph.float(LEAST_SCALE)]);
  const tokenScales = op('Div', [largest, graph.float(ACTIVATION_LIMIT)]);
  const zero = graph.constant('uint8', ACTIVATION_ZERO);
  const bytes = op('QuantizeLinear', [op('Mul', [x, op('Reciprocal', [tokenScales])]), graph.float(1), zero]);
  const product = graph.cast(op('MatMulInteger', [bytes, weights, zero]), 'float32');
  return op('Mul', [op('Mul', [product, weightScales]), tokenScales]);
}
