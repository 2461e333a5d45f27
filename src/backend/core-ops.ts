import * as tf from '@tensorflow/tfjs';
import {
  ADAPTER_SCALE,
  type Affine,
  type Dense,
  MASKED,
  type Ops,
  rotaryFrequencies,
  type Rotation,
  type RowLayout,
  type TextLayout,
} from './ops.js';

export function sizeOf(x: tf.Tensor, axis: number): number {
  return x.shape.at(axis)!;
}

function linear(x: tf.Tensor, { weight, bias, adapter }: Dense<tf.Tensor>): tf.Tensor {
  if (adapter) {
    const low = tf.mul(linear(x, { weight: adapter.down }), ADAPTER_SCALE); // [..., rank]
    return tf.add(linear(x, { weight, bias }), linear(low, { weight: adapter.up }));
  }
  // Flattened, since TF.js's gradient of a 3-D by 2-D product is broken.
  const rows = tf.reshape(x, [-1, sizeOf(x, -1)]);
  const product = tf.fused.matMul({ a: rows, b: weight, transposeB: true, bias });
  return tf.reshape(product, [...x.shape.slice(0, -1), sizeOf(weight, 0)]);
}

/** With a gradient of its own, for the same reason as `gelu`. */
function standardized(input: tf.Tensor, epsilon: number): tf.Tensor {
  const rowMean = (x: tf.Tensor): tf.Tensor => tf.mean(x, -1, true);
  return tf.customGrad((x, save) => {
    const centred = tf.sub(x as tf.Tensor, rowMean(x as tf.Tensor));
    const inverseSpread = tf.rsqrt(tf.add(rowMean(tf.square(centred)), epsilon));
    const value = tf.mul(centred, inverseSpread);
    (save as tf.GradSaveFunc)([value, inverseSpread]);
    const gradFunc = (gradient: tf.Tensor, [output, scale]: tf.Tensor[]): tf.Tensor =>
      tf.tidy(() => {
        const along = tf.mul(output!, rowMean(tf.mul(gradient, output!)));
        return tf.mul(tf.sub(tf.sub(gradient, rowMean(gradient)), along), scale!);
      });
    return { value, gradFunc };
  })(input);
}

const normalCdf = (x: tf.Tensor): tf.Tensor => tf.mul(tf.add(tf.erf(tf.mul(x, Math.SQRT1_2)), 1), 0.5);
const normalDensity = (x: tf.Tensor): tf.Tensor =>
  tf.mul(tf.exp(tf.mul(tf.square(x), -0.5)), (2 * Math.PI) ** -0.5);

/** With a gradient of its own, since the tape would save five copies of the model's widest activation. */
const gelu = tf.customGrad((input, save) => {
  const x = input as tf.Tensor;
  (save as tf.GradSaveFunc)([x]);
  return {
    value: tf.mul(x, normalCdf(x)),
    gradFunc: (gradient, [saved]) =>
      tf.tidy(() => tf.mul(gradient, tf.add(normalCdf(saved!), tf.mul(saved!, normalDensity(saved!))))),
  };
});

function geglu(x: tf.Tensor): tf.Tensor {
  const [input, gate] = tf.split(x, 2, x.rank - 1);
  return tf.mul(gelu(input!), gate!);
}

/** Turns the queries and keys of [N, 3H]. */
function rotated(qkv: tf.Tensor, { cos, sin }: Rotation<tf.Tensor>, heads: number): tf.Tensor {
  const tokens = sizeOf(qkv, 0);
  const [turning, values] = tf.split(tf.reshape(qkv, [tokens, 3 * heads, -1]), [2 * heads, heads], 1);
  const swapped = tf.concat(tf.split(turning!, 2, 2).toReversed(), 2);
  const times = (x: tf.Tensor, table: tf.Tensor): tf.Tensor => tf.mul(x, tf.reshape(table, [tokens, 1, -1]));
  return tf.reshape(tf.concat([tf.add(times(turning!, cos), times(swapped, sin)), values!], 1), qkv.shape);
}

/** One direction of a BiGRU, with its inputs projected and in the order that it reads them. */
export interface GruWay {
  /** [S, T, 3G] */
  gateInputs: tf.Tensor;
  hidden: Affine<tf.Tensor>;
}

/** The [S, T, G] states, from a zero state. */
function gruRecurrence({ gateInputs, hidden }: GruWay): tf.Tensor {
  let state: tf.Tensor = tf.zeros([sizeOf(gateInputs, 0), sizeOf(hidden.weight, 1)]);
  const states = tf.unstack(gateInputs, 1).map((gateInput) => {
    const [inputReset, inputUpdate, inputCandidate] = tf.split(gateInput, 3, 1);
    const [stateReset, stateUpdate, stateCandidate] = tf.split(linear(state, hidden), 3, 1);
    const reset = tf.sigmoid(tf.add(inputReset!, stateReset!));
    const update = tf.sigmoid(tf.add(inputUpdate!, stateUpdate!));
    const candidate = tf.tanh(tf.add(inputCandidate!, tf.mul(reset, stateCandidate!)));
    state = tf.add(candidate, tf.mul(update, tf.sub(state, candidate)));
    return state;
  });
  return tf.stack(states, 1);
}

/**
 * Makes a BiGRU of one-way recurrences. The backward direction reads each text reversed, so it starts at the
 * last real token and meets the padding only afterwards.
 */
export function bidirectional(
  project: (x: tf.Tensor, input: Affine<tf.Tensor>) => tf.Tensor,
  recur: (ways: GruWay[]) => tf.Tensor[],
): Ops<tf.Tensor>['biGru'] {
  return (x, { textTokens, reversal }: TextLayout<tf.Tensor>, { forward, backward }) => {
    const reversed = (texts: tf.Tensor): tf.Tensor =>
      tf.gather(tf.reshape(texts, [-1, ...texts.shape.slice(2)]), reversal);
    const [forwardStates, backwardStates] = recur([
      { gateInputs: tf.gather(project(x, forward.input), textTokens), hidden: forward.hidden },
      { gateInputs: tf.gather(project(x, backward.input), reversed(textTokens)), hidden: backward.hidden },
    ]);
    return tf.concat([forwardStates!, reversed(backwardStates!)], 2);
  };
}

/**
 * The whole vocabulary in core TF.js ops. The `tensorflow` backend runs this as it is; the `torch` backend
 * swaps in fused kernels, which are tested against it.
 */
export function coreOps(drawUniform: (shape: number[]) => tf.Tensor): Ops<tf.Tensor> {
  function dropout(x: tf.Tensor, rate: number): tf.Tensor {
    if (rate === 0) return x;
    return tf.mul(
      x,
      tf.tidy(() => tf.div(tf.floor(tf.add(drawUniform(x.shape), 1 - rate)), 1 - rate)),
    );
  }

  function attention(
    qkv: tf.Tensor,
    layout: RowLayout<tf.Tensor>,
    heads: number,
    dropoutRate: number,
  ): tf.Tensor {
    const { rowTokens, tokenSlots, mask, rotation } = layout;
    const width = sizeOf(qkv, 1) / 3;
    const turned = rotation ? rotated(qkv, rotation, heads) : qkv;
    const inRows = tf.reshape(tf.gather(turned, rowTokens), [...rowTokens.shape, 3 * heads, -1]);
    const byHead = tf.transpose(inRows, [0, 2, 1, 3]);
    const [query, key, value] = tf.split(byHead, 3, 1); // each [R, heads, L, H / heads]
    const scores = tf.matMul(tf.mul(query!, Math.sqrt(heads / width)), key!, false, true);
    const context = tf.matMul(dropout(tf.softmax(tf.add(scores, mask)), dropoutRate), value!);
    return tf.gather(tf.reshape(tf.transpose(context, [0, 2, 1, 3]), [-1, width]), tokenSlots);
  }

  return {
    scope: (work) => tf.tidy(work),
    add: (a, b) => tf.add(a, b),
    scale: (x, factor) => tf.mul(x, factor),
    tanh: (x) => tf.tanh(x),

    softmax: (x) => tf.softmax(x),
    logSoftmax: (x) => tf.logSoftmax(x),
    zerosLike: (x) => tf.zerosLike(x),
    castLike: (x) => x,
    concat: (parts) => tf.concat(parts, -1),
    gather: (table, indices) => tf.gather(table, indices),
    linear: (x, layer, activation) =>
      activation ? { gelu, geglu }[activation](linear(x, layer)) : linear(x, layer),
    layerNorm(x, { weight, bias }, epsilon) {
      const scaled = tf.mul(standardized(x, epsilon), weight);
      return bias ? tf.add(scaled, bias) : scaled;
    },
    dropout,
    addDropout: (residual, x, rate) => tf.add(residual, dropout(x, rate)),
    attentionMask(segments, reach = Infinity) {
      const [rows, length] = [sizeOf(segments, 0), sizeOf(segments, 1)];
      const apart = tf.notEqual(
        tf.reshape(segments, [rows, 1, length, 1]),
        tf.reshape(segments, [rows, 1, 1, length]),
      );
      if (reach >= length - 1) return tf.mul(tf.cast(apart, 'float32'), MASKED);
      const slots = tf.range(0, length);
      const far = tf.greater(tf.abs(tf.sub(slots, tf.reshape(slots, [length, 1]))), reach);
      return tf.mul(tf.cast(tf.logicalOr(apart, far), 'float32'), MASKED);
    },
    rotation(positions, headWidth, base) {
      const angles = tf.mul(
        tf.reshape(tf.cast(positions, 'float32'), [-1, 1]),
        rotaryFrequencies(headWidth, base),
      );
      return { cos: tf.cos(angles), sin: tf.sin(angles) };
    },
    attention,
    biGru: bidirectional(linear, (ways) => ways.map(gruRecurrence)),
    addToEachToken: (tokens, vector) => tf.add(tokens, tf.reshape(vector, [sizeOf(vector, 0), 1, -1])),
    dotEachToken(tokens, vector) {
      const [count, width] = [sizeOf(vector, 0), sizeOf(vector, 1)];
      const products = tf.matMul(
        tf.reshape(vector, [count, 1, width]),
        tf.reshape(tokens, [count, -1, width]),
        false,
        true,
      );
      return tf.reshape(products, tokens.shape.slice(0, 2));
    },
    maskedSoftmax: (scores, mask) => tf.softmax(tf.add(scores, tf.mul(tf.sub(1, mask), MASKED))),
    weightedSum(weights, tokens) {
      const entities = sizeOf(weights, 0);
      return tf.reshape(tf.matMul(tf.reshape(weights, [entities, 1, -1]), tokens), [entities, -1]);
    },
  };
}
