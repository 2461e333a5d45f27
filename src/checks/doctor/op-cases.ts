import * as tf from '@tensorflow/tfjs';
import type { Backend } from '../../backend/backend.js';
import type { GruWeights, Ops } from '../../backend/ops.js';
import { seededRandom } from '../../base/random.js';
import { modelInputs, upload } from '../../data/batch/batch.js';
import type { ModelInputs } from '../../models/inputs.js';
import { sampleTargets } from '../../train/sample.js';

interface Sizes {
  tokens: number;
  entities: number;
  length: number;
}

interface OpCase {
  /** Of the inputs to differentiate by. */
  shapes(sizes: Sizes): number[][];
  /** An input is drawn within ± this, by default 1. */
  bound?(shape: number[]): number;
  /** How many of the first inputs are given in the backend's working precision. */
  reduced?: number;
  run(ops: Ops<tf.Tensor>, inputs: tf.Tensor[], batch: ModelInputs<tf.Tensor>): tf.Tensor;
}

const gruShapes = (width: number, size: number): number[][] => [
  [3 * size, width],
  [3 * size],
  [3 * size, size],
  [3 * size],
];

function gru([inputWeight, inputBias, weight, bias]: tf.Tensor[]): GruWeights<tf.Tensor> {
  return { input: { weight: inputWeight!, bias: inputBias! }, hidden: { weight: weight!, bias: bias! } };
}

const eachToken = ({ entities, length }: Sizes): number[][] => [
  [entities, length, 3],
  [entities, 3],
];

/** A small use of each op that has no randomness. */
export const OP_CASES: Record<string, OpCase> = {
  linear: {
    shapes: ({ tokens }) => [[tokens / 2, 2, 5], [3, 5], [3]],
    run: (ops, [x, weight, bias]) => ops.linear(x!, { weight: weight!, bias }),
  },
  gelu: {
    shapes: ({ tokens }) => [
      [tokens, 5],
      [3, 5],
    ],
    run: (ops, [x, weight]) => ops.linear(x!, { weight: weight! }, 'gelu'),
  },
  'geglu, and a norm with no bias': {
    shapes: ({ tokens }) => [[tokens, 5], [5], [6, 5]],
    run: (ops, [x, scale, weight]) =>
      ops.linear(ops.layerNorm(x!, { weight: scale! }, 1e-5), { weight: weight! }, 'geglu'),
  },
  adapter: {
    shapes: ({ tokens }) => [[tokens, 5], [3, 5], [3], [2, 5], [3, 2]],
    run: (ops, [x, weight, bias, down, up]) =>
      ops.linear(x!, { weight: weight!, bias, adapter: { down: down!, up: up! } }),
  },
  layerNorm: {
    shapes: ({ tokens }) => [[tokens, 6], [6], [6]],
    run: (ops, [x, weight, bias]) => ops.layerNorm(x!, { weight: weight!, bias: bias! }, 1e-5),
  },
  attention: {
    shapes: ({ tokens }) => [[tokens, 48]],
    run: (ops, [qkv], batch) =>
      ops.attention(qkv!, { ...batch, mask: ops.attentionMask(batch.segments) }, 2, 0),
  },
  'local attention with rotary positions': {
    shapes: ({ tokens }) => [[tokens, 48]],
    // As the tables of the rotation are.
    reduced: 1,
    run(ops, [qkv], batch) {
      const [mask, rotation] = [ops.attentionMask(batch.segments, 3), ops.rotation(batch.positions, 8, 100)];
      return ops.attention(qkv!, { ...batch, mask, rotation }, 2, 0);
    },
  },
  biGru: {
    shapes: ({ tokens }) => [[tokens, 4], ...gruShapes(4, 3), ...gruShapes(4, 3)],
    run: (ops, [x, ...weights], batch) =>
      ops.biGru(x!, batch, { forward: gru(weights), backward: gru(weights.slice(4)) }),
  },
  gather: {
    shapes: ({ tokens }) => [[tokens, 3]],
    run: (ops, [x], batch) => ops.gather(x!, batch.textTokens),
  },
  'add, tanh, concat, softmax': {
    shapes: ({ tokens }) => [
      [tokens, 3],
      [tokens, 3],
    ],
    run: (ops, [a, b]) => ops.softmax(ops.concat([ops.tanh(ops.add(a!, b!)), b!])),
  },
  logSoftmax: { shapes: ({ tokens }) => [[tokens, 5]], run: (ops, [x]) => ops.logSoftmax(x!) },
  addToEachToken: { shapes: eachToken, run: (ops, [tokens, vector]) => ops.addToEachToken(tokens!, vector!) },
  dotEachToken: { shapes: eachToken, run: (ops, [tokens, vector]) => ops.dotEachToken(tokens!, vector!) },
  'maskedSoftmax, weightedSum': {
    shapes: ({ entities, length }) => [
      [entities, length],
      [entities, length, 3],
    ],
    run: (ops, [scores, tokens], batch) =>
      ops.weightedSum(ops.maskedSoftmax(scores!, batch.tokenMask), tokens!),
  },
};

const byFanIn = (shape: number[]): number => shape.at(-1)! ** -0.5;

/** Attention's rows are then 136 long, and some texts see whole tiles of 64 keys masked. */
export const REAL_LENGTHS = [131, 7, 66, 61];

/** Libraries choose other kernels at the widths and in the precision that training has. */
export const FULL_SIZE_CASES: Record<string, OpCase> = {
  attention: { ...OP_CASES.attention!, shapes: ({ tokens }) => [[tokens, 3 * 2 * 64]], reduced: 1 },
  biGru: {
    ...OP_CASES.biGru!,
    shapes: ({ tokens }) => [[tokens, 32], ...gruShapes(32, 128), ...gruShapes(32, 128)],
    bound: byFanIn,
    reduced: 3,
  },
};

/** The op's output for texts of these lengths, then its gradient by each input. */
export function runOpCase(backend: Backend, op: OpCase, lengths: number[]): Float32Array[] {
  const random = seededRandom(...lengths);
  const draw = (shape: number[], bound = 1): tf.Tensor =>
    tf.tensor(
      new Float32Array(tf.util.sizeFromShape(shape)).map(() => (2 * random() - 1) * bound),
      shape,
    );
  return backend.tidy(() => {
    const batch = upload(modelInputs(sampleTargets(lengths)));
    const [entities, length] = batch.tokenMask.shape as [number, number];
    const inputs = op.shapes({ tokens: batch.tokenIds.size, entities, length }).map((shape, index) => {
      const input = draw(shape, op.bound?.(shape));
      return index < (op.reduced ?? 0) ? inWorkingPrecision(backend, input) : input;
    });
    const output = op.run(backend.ops, inputs, batch);
    const weights = draw(output.shape);
    const gradients = backend.gradients(
      () => tf.sum(tf.mul(op.run(backend.ops, inputs, batch), weights)),
      inputs,
    );
    return [output, ...gradients].map((tensor) => tensor.dataSync<'float32'>());
  });
}

/** A copy that the enclosing `tidy` frees. */
export function inWorkingPrecision(backend: Backend, tensor: tf.Tensor): tf.Tensor {
  const master = tf.variable(tensor);
  const working = backend.workingCopy(master);
  const copy = working.clone();
  for (const variable of new Set([master, working])) variable.dispose();
  return copy;
}

/** A product with a frozen matrix, packed if `backend` packs them. Its weights are large enough to overflow 16 bits. */
export function frozenCase(backend: Backend): OpCase {
  const random = seededRandom('frozen');
  const values = Float32Array.from(
    { length: 48 * 128 },
    () => Math.sign(random() - 0.5) * (0.7 + 0.3 * random()),
  );
  return {
    shapes: ({ tokens }) => [[tokens, 128], [48]],
    reduced: 2,
    run(ops, [x, bias]) {
      const weight = inWorkingPrecision(backend, tf.tensor(values, [48, 128]));
      return ops.linear(x!, { weight: backend.packed?.(weight, true) ?? weight, bias });
    },
  };
}
