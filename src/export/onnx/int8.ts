import type { Graph, Value } from './graph.js';

interface Matrix {
  name: string;
  shape: number[];
  values(): Float32Array;
}

/** Without VNNI, x86 adds two byte products in 16 bits. With weights this small, that cannot overflow. */
const WEIGHT_LIMIT = 63;
const FULL_LIMIT = 127;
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
 * [N, in] × [in, out] in integers. Each token has a scale of its own: ONNX's DynamicQuantizeLinear takes one from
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

  const [most, least] = ['ReduceMax', 'ReduceMin'].map((reduce) =>
    op(reduce, [x], { axes: [1], keepdims: 0 }),
  ); // [N]
  const largest = op('Max', [most!, op('Neg', [least!]), graph.float(LEAST_SCALE)]);
  const tokenScales = op('Div', [largest, graph.float(FULL_LIMIT)]);
  const zero = graph.constant('uint8', ACTIVATION_ZERO);
  const bytes = op('QuantizeLinear', [x, tokenScales, op('Expand', [zero, op('Shape', [tokenScales])])], {
    axis: 0,
  });
  // ONNX Runtime fuses the cast and the scaling into the product only if the scale is not a constant.
  const one = graph.cast(op('Min', [op('Size', [x]), graph.int(1)]), 'float32');
  const product = graph.cast(op('MatMulInteger', [bytes, weights, zero]), 'float32');
  return op('Mul', [op('Mul', [product, op('Mul', [one, weightScales])]), graph.unsqueeze(tokenScales, 1)]);
}

/** [N] rows of a table that is stored in bytes, with a scale for each row. */
export function quantizedRows(graph: Graph, table: Matrix, indices: Value): Value {
  const { name, shape } = table;
  const [rows, width] = shape as [number, number];
  const values = table.values();
  const scales = new Float32Array(rows);
  const bytes = new Int8Array(values.length);
  for (let row = 0; row < rows; row++) {
    const [start, end] = [row * width, (row + 1) * width];
    let largest = 0;
    for (let place = start; place < end; place++) largest = Math.max(largest, Math.abs(values[place]!));
    scales[row] = Math.max(largest / FULL_LIMIT, LEAST_SCALE);
    for (let place = start; place < end; place++) bytes[place] = Math.round(values[place]! / scales[row]!);
  }
  const stored = graph.initializer({ name, shape, type: 'int8', values: () => bytes });
  const rowScales = graph.initializer({
    name: `${name}.scales`,
    shape: [rows, 1],
    type: 'float32',
    values: () => scales,
  });
  return graph.op('Mul', [
    graph.cast(graph.gather(stored, indices), 'float32'),
    graph.gather(rowScales, indices),
  ]);
}
