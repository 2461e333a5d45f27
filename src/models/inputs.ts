// The axis letters are explained in src/backend/ops.ts.

/** The rows of the category embedding. */
export const Category = { other: 0, positive: 1, negative: 2, neutral: 3, entity: 4 } as const;

export function isWord(category: number): boolean {
  return category !== Category.other && category !== Category.entity;
}

/** Distances to the target beyond this many tokens count as this many. */
export const MAX_DISTANCE = 16;

export interface ModelInputs<Value> {
  /** [N] The texts end to end. */
  tokenIds: Value;
  /** [N] From 0 in each text. */
  positions: Value;
  /** [N, 1] 1 at targets' tokens. Read only where each entity has a pass of its own. */
  marks: Value;
  /** [R, L] The text in each slot of the attention rows, from 1; 0 for an empty slot. */
  segments: Value;
  /** [R, L] See `RowLayout`. */
  rowTokens: Value;
  /** [N] See `RowLayout`. */
  tokenSlots: Value;
  /** [S, T] See `TextLayout`. */
  textTokens: Value;
  /** [S, T] See `TextLayout`. */
  reversal: Value;
  /** [E] The text of each entity. */
  entityTexts: Value;
  /** [E, K] The target's tokens, as indices into N. */
  targetTokens: Value;
  /** [E, K] 1 / their number, and 0 for padding. */
  targetWeights: Value;
  /** [E, T] 1 at real tokens. */
  tokenMask: Value;
  /** [E, T] A `Category`. */
  categories: Value;
  /** [E, T] 1 where the category is not `other`. */
  dictionaryMask: Value;
  /** [E, T] 1 at dictionary words, or if there are none, at the target. */
  wordMask: Value;
  /** [E, T] `MAX_DISTANCE` plus the signed distance from the target's nearest token, or on a tie the earlier. */
  distances: Value;
  /** [N, H] The output of the frozen layers, where it is known already. */
  frozenStates?: Value;
}
