// Axis letters, here and in src/models:
//   N  tokens of all texts, end to end          R  attention rows    L  slots a row
//   S  texts                                   T  tokens of the longest text
//   E  entities                                K  tokens of the longest target
//   H  encoder width     G  GRU width a direction     D  2 × G     C  labels

/** Added to a score that is masked. Finite, so that a row with nothing unmasked gives no NaN. */
export const MASKED = -1e9;

export const ADAPTER_SCALE = 2;

/** Adds ADAPTER_SCALE × up × down to a weight. They are [out, rank] and [rank, in]. */
export type Adapter<Value> = Record<'down' | 'up', Value>;

/** `weight` is [out, in], as in PyTorch. */
export interface Dense<Value> {
  weight: Value;
  bias?: Value;
  /** Only in training: a stored model has its adapters merged. */
  adapter?: Adapter<Value>;
}

export type Affine<Value> = Record<'weight' | 'bias', Value>;

export type Norm<Value> = Omit<Dense<Value>, 'adapter'>;

/** `geglu` halves the width: it is the GELU of the first half, times the second. */
export type Activation = 'gelu' | 'geglu';

/**
 * Rotary positions. A head's query or key x becomes x × cos + swapped × sin, where `swapped` is x with its halves
 * exchanged. Each is [N, H / heads], and the first half of `sin` is negated.
 */
export type Rotation<Value> = Record<'cos' | 'sin', Value>;

/** The angle that each channel of a head turns by for each position. The first half's sign gives `sin` its own. */
export function rotaryFrequencies(headWidth: number, base: number): number[] {
  const half = Array.from({ length: headWidth / 2 }, (_, pair) => base ** ((-2 * pair) / headWidth));
  return [...half.map((frequency) => -frequency), ...half];
}

/** Gates are stacked in libtorch's order: reset, update, candidate. */
export interface GruWeights<Value> {
  input: Affine<Value>;
  hidden: Affine<Value>;
}

export interface BiGruWeights<Value> {
  forward: GruWeights<Value>;
  backward: GruWeights<Value>;
}

/** How tokens are fitted into rows for attention. Each token has a slot of its own. */
export interface RowLayout<Value> {
  /** [R, L] The token in each slot. */
  rowTokens: Value;
  /** [N] The slot of each token. */
  tokenSlots: Value;
  /** [R, 1, L, L] From `attentionMask`. */
  mask: Value;
  /** From `rotation`, if positions are rotary. */
  rotation?: Rotation<Value>;
}

/** How tokens unpack to right-padded texts. */
export interface TextLayout<Value> {
  /** [S, T] Indices into N. */
  textTokens: Value;
  /** [S, T] Indices into S × T that reverse each text's real tokens and leave its padding in place. */
  reversal: Value;
}

/**
 * All that a forward function may do. It is generic in the tensor type so that the model cannot read a
 * size or a value, nor tell what it runs on.
 */
export interface Ops<Value> {
  /** Runs `work`, then frees all that it made but its result and what the backward pass needs. */
  scope(work: () => Value): Value;
  add(a: Value, b: Value): Value;
  scale(x: Value, factor: number): Value;
  tanh(x: Value): Value;

  softmax(x: Value): Value;
  logSoftmax(x: Value): Value;
  zerosLike(x: Value): Value;
  /** `x` in the precision of `like`, since inputs arrive in float32. */
  castLike(x: Value, like: Value): Value;
  /** Along the last axis. */
  concat(parts: Value[]): Value;
  /** Rows of `table`: [rows, ...rest] and indices of any shape give [...indices, ...rest]. */
  gather(table: Value, indices: Value): Value;
  /** Over the last axis. It computes in the precision of its weight. */
  linear(x: Value, layer: Dense<Value>, activation?: Activation): Value;
  /** Likewise. */
  layerNorm(x: Value, norm: Norm<Value>, epsilon: number): Value;
  dropout(x: Value, rate: number): Value;
  /** residual + dropout(x) */
  addDropout(residual: Value, x: Value, rate: number): Value;
  /**
   * [R, L] text numbers → [R, 1, L, L] additive mask that keeps each slot's attention inside its text, and within
   * `reach` slots either way.
   */
  attentionMask(segments: Value, reach?: number): Value;
  /** Of [N] positions, by `rotaryFrequencies`. */
  rotation(positions: Value, headWidth: number, base: number): Rotation<Value>;
  /** [N, 3H] queries, keys and values → [N, H] */
  attention(qkv: Value, layout: RowLayout<Value>, heads: number, dropoutRate: number): Value;
  /** [N, H] → [S, T, 2G]. What it gives at padding is finite and meaningless. */
  biGru(x: Value, layout: TextLayout<Value>, weights: BiGruWeights<Value>): Value;
  /** [E, T, D] + [E, D] */
  addToEachToken(tokens: Value, vector: Value): Value;
  /** [E, T, D] · [E, D] or [1, D] → [E, T] */
  dotEachToken(tokens: Value, vector: Value): Value;
  /** Softmax over the last axis, among the places where `mask` is 1. */
  maskedSoftmax(scores: Value, mask: Value): Value;
  /** [E, T] and [E, T, D] → [E, D] */
  weightedSum(weights: Value, tokens: Value): Value;
}
