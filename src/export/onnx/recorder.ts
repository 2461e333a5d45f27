import {
  type Activation,
  type Affine,
  type BiGruWeights,
  type Dense,
  MASKED,
  type Ops,
  rotaryFrequencies,
  type RowLayout,
} from '../../backend/ops.js';
import type { ParameterSpec } from '../../models/parameters.js';
import type { Graph, Value } from './graph.js';
import { mixedProduct, quantizedProduct, quantizedRows } from './int8.js';

export interface RecorderOptions {
  /** By name. Each is an initializer of the graph already. */
  specs: Map<Value, ParameterSpec>;
  read: (spec: ParameterSpec) => Float32Array;
  /** [S] The real tokens of each text. ONNX's GRU takes these in place of a `reversal`. */
  lengths: Value;
  /** H, which attention needs for its scale. */
  width: number;
  /** Whether the large products run in int8. */
  quantize: boolean;
  /** See `EncoderFamily`. */
  hasOutliers?: boolean;
}

/** [rows, columns] → [columns, rows] */
function transposed(matrix: Float32Array, rows: number, columns: number): Float32Array {
  const result = new Float32Array(matrix.length);
  // In strips, so that the reads stay in the cache.
  for (let first = 0; first < rows; first += 16) {
    const last = Math.min(first + 16, rows);
    for (let column = 0; column < columns; column++) {
      for (let row = first; row < last; row++) result[column * rows + row] = matrix[row * columns + column]!;
    }
  }
  return result;
}

/** The vocabulary of ops as ONNX nodes. A row of its layouts holds one text. */
export function recorder(
  graph: Graph,
  { specs, read, lengths, width, quantize, hasOutliers }: RecorderOptions,
): Ops<Value> {
  const op = graph.op.bind(graph);
  const add = (a: Value, b: Value): Value => op('Add', [a, b]);
  const scale = (x: Value, factor: number): Value => op('Mul', [x, graph.float(factor)]);
  const softmax = (x: Value): Value => op('Softmax', [x], { axis: -1 });
  /** 0 where `mask` is 1. */
  const penalty = (mask: Value): Value => scale(op('Sub', [graph.float(1), mask]), MASKED);

  /** Spelt as PyTorch's exporter does, which runtimes recognise and fuse. */
  function gelu(x: Value): Value {
    const erf = op('Erf', [op('Div', [x, graph.float(Math.SQRT2)])]);
    return scale(op('Mul', [x, add(erf, graph.float(1))]), 0.5);
  }

  const halves = (x: Value): [Value, Value] => graph.many('Split', 2, [x], { axis: -1 }) as [Value, Value];

  function geglu(x: Value): Value {
    const [input, gate] = halves(x);
    return op('Mul', [gelu(input), gate]);
  }

  function linear(x: Value, { weight, bias }: Dense<Value>, activation?: Activation): Value {
    const spec = specs.get(weight)!;
    const [outputs, inputs] = spec.shape as [number, number];
    const matrix = {
      name: `${weight}.transposed`,
      shape: [inputs, outputs],
      values: () => transposed(read(spec), outputs, inputs),
    };
    const product =
      quantize && spec.reducible
        ? (hasOutliers ? mixedProduct : quantizedProduct)(graph, x, matrix)
        : op('MatMul', [x, graph.initializer({ ...matrix, type: 'float32' })]);
    const sum = bias ? add(product, bias) : product;
    return activation ? { gelu, geglu }[activation](sum) : sum;
  }

  function attentionMask(segments: Value, reach?: number): Value {
    const mask = graph.unsqueeze(penalty(graph.cast(segments, 'float32')), 1, 2); // [R, 1, 1, L]
    if (reach === undefined) return mask;
    const slots = graph.indicesAlong(segments, 1);
    const far = op('Greater', [op('Abs', [op('Sub', [slots, graph.unsqueeze(slots, 1)])]), graph.int(reach)]);
    return add(mask, scale(graph.cast(far, 'float32'), MASKED));
  }

  function attention(qkv: Value, layout: RowLayout<Value>, heads: number): Value {
    const { rowTokens, tokenSlots, mask, rotation } = layout;
    const headWidth = width / heads;
    // One gather puts tokens in their rows, parts the three and moves the heads forward.
    const pieces = graph.reshape(qkv, [-1, headWidth]); // [N × 3 × heads, H / heads]
    const firstPieces = graph.unsqueeze(op('Mul', [rowTokens, graph.int(3 * heads)]), 1); // [R, 1, L]
    const [query, key, value] = [0, 1, 2].map((part) => {
      const offsets = graph.int(Array.from({ length: heads }, (_, head) => part * heads + head));
      return graph.gather(pieces, add(firstPieces, graph.unsqueeze(offsets, 1))); // [R, heads, L, H / heads]
    });
    function turned(x: Value): Value {
      if (!rotation) return x;
      const times = (part: Value, table: Value): Value =>
        op('Mul', [part, graph.unsqueeze(graph.gather(table, rowTokens), 1)]);
      return add(
        times(x, rotation.cos),
        times(op('Concat', halves(x).toReversed(), { axis: -1 }), rotation.sin),
      );
    }
    const products = op('MatMul', [turned(query!), op('Transpose', [turned(key!)], { perm: [0, 1, 3, 2] })]);
    const weights = softmax(add(scale(products, headWidth ** -0.5), mask));
    const context = op('Transpose', [op('MatMul', [weights, value!])], { perm: [0, 2, 1, 3] });
    return graph.gather(graph.reshape(context, [-1, width]), tokenSlots);
  }

  /** One input of ONNX's GRU: both directions, with the gates turned from reset, update, candidate to z, r, h. */
  function gruTensor(
    name: string,
    weights: BiGruWeights<Value>,
    pick: (layers: Affine<Value>[]) => Value[],
  ): Value {
    const parts = [weights.forward, weights.backward].flatMap(({ input, hidden }) =>
      pick([input, hidden]).map((part) => specs.get(part)!),
    );
    const [gates, ...rest] = parts[0]!.shape as [number, ...number[]];
    function values(): Float32Array {
      const third = rest.reduce((size, length) => size * length, gates / 3);
      const stacked = new Float32Array(3 * third * parts.length);
      parts
        .map(read)
        .forEach((part, index) =>
          [1, 0, 2].forEach((gate, place) =>
            stacked.set(part.subarray(gate * third, (gate + 1) * third), (3 * index + place) * third),
          ),
        );
      return stacked;
    }
    return graph.initializer({
      name,
      type: 'float32',
      shape: [2, (gates * parts.length) / 2, ...rest],
      values,
    });
  }

  return {
    scope: (work) => work(),
    add,
    scale,
    tanh: (x) => op('Tanh', [x]),
    softmax,
    logSoftmax: (x) => op('LogSoftmax', [x], { axis: -1 }),
    zerosLike: (x) => op('Sub', [x, x]),
    castLike: (x) => x,
    concat: (parts) => op('Concat', parts, { axis: -1 }),
    gather(table, indices) {
      if (!quantize || table !== 'encoder.embeddings.word') return graph.gather(table, indices);
      const spec = specs.get(table)!;
      return quantizedRows(graph, { ...spec, values: () => read(spec) }, indices);
    },
    linear,
    layerNorm: (x, { weight, bias }, epsilon) =>
      op('LayerNormalization', [x, weight, ...(bias ? [bias] : [])], {
        axis: -1,
        epsilon: { float: epsilon },
      }),
    dropout: (x) => x,
    addDropout: (residual, x) => add(x, residual),
    attentionMask,
    rotation(positions, headWidth, base) {
      const frequencies = graph.constant('float32', rotaryFrequencies(headWidth, base).map(Math.fround));
      const angles = op('Mul', [graph.unsqueeze(graph.cast(positions, 'float32'), 1), frequencies]);
      return { cos: op('Cos', [angles]), sin: op('Sin', [angles]) };
    },
    attention,
    biGru(x, { textTokens }, weights) {
      const inputs = [
        graph.gather(x, op('Transpose', [textTokens], { perm: [1, 0] })), // [T, S, H]
        gruTensor('gru.input', weights, ([input]) => [input!.weight]),
        gruTensor('gru.hidden', weights, ([, hidden]) => [hidden!.weight]),
        gruTensor('gru.bias', weights, (layers) => layers.map(({ bias }) => bias)),
        graph.cast(lengths, 'int32'),
      ];
      const size = specs.get(weights.forward.hidden.weight)!.shape[1]!;
      const states = op('GRU', inputs, {
        direction: 'bidirectional',
        hidden_size: size,
        linear_before_reset: 1,
      }); // [T, 2, S, G]
      return graph.reshape(op('Transpose', [states], { perm: [2, 0, 1, 3] }), [0, 0, 2 * size]);
    },
    addToEachToken: (tokens, vector) => add(tokens, graph.unsqueeze(vector, 1)),
    dotEachToken: (tokens, vector) =>
      op('Squeeze', [op('MatMul', [tokens, graph.unsqueeze(vector, 2)]), graph.int([2])]),
    maskedSoftmax: (scores, mask) => softmax(add(scores, penalty(mask))),
    weightedSum: (weights, tokens) =>
      op('Squeeze', [op('MatMul', [graph.unsqueeze(weights, 1), tokens]), graph.int([1])]),
  };
}
