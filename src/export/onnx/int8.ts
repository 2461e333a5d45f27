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

/** Wider blocks flatten outliers further, and cost more. */
const MIXED_BLOCK = 32;

/** Multiplies each `block` of a matrix's rows by Hadamard's matrix, scaled to be its own inverse, in place. */
function mixRows(matrix: Float32Array, columns: number, block: number): Float32Array {
  for (let gap = columns; gap < block * columns; gap *= 2) {
    for (let start = 0; start < matrix.length; start += 2 * gap) {
      for (let place = start; place < start + gap; place++) {
        const upper = matrix[place]!;
        const lower = matrix[place + gap]!;
        matrix[place] = (upper + lower) * Math.SQRT1_2;
        matrix[place + gap] = (upper - lower) * Math.SQRT1_2;
      }
    }
  }
  return matrix;
}

/**
 * `quantizedProduct` for an `x` with a few channels so large that they would leave the rest a step or two of a byte.
 * It and the matrix are first mixed alike, which spreads those channels and leaves the product as it was.
 */
export function mixedProduct(graph: Graph, x: Value, matrix: Matrix): Value {
  const [inputs, outputs] = matrix.shape as [number, number];
  const block = Math.min(inputs & -inputs, MIXED_BLOCK);
  const identity = Float32Array.from({ length: block ** 2 }, (_, place) => Number(place % (block + 1) === 0));
  const hadamard = graph.initializer({
    name: `hadamard_${block}`,
    type: 'float32',
    shape: [block, block],
    values: () => mixRows(identity.slice(), block, block),
  });
  const mixed = graph.reshape(graph.op('MatMul', [graph.reshape(x, [-1, block]), hadamard]), [-1, inputs]);
  return quantizedProduct(graph, mixed, {
    ...matrix,
    values: () => mixRows(matrix.values(), outputs, block),
  });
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
