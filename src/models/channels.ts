import type { GruWeights, Ops } from '../backend/ops.js';
import type { Architecture } from './architecture.js';
import type { ModelInputs } from './inputs.js';
import { affine, type Parameters } from './parameters.js';

interface Channel<Value> {
  /** [E, D] */
  vector: Value;
  /** [E, T] */
  attention: Value;
}

interface Encoded<Value> {
  /** [N, H] x */
  tokens: Value;
  /** [E, H] e */
  entities: Value;
}

/** h = BiGRU(x), or without the BiGRU, tanh(W x + b): [S, T, D] */
function tokenStates<Value>(
  ops: Ops<Value>,
  parameters: Parameters<Value>,
  { semantic }: Architecture,
  tokens: Value,
  { textTokens, reversal }: ModelInputs<Value>,
): Value {
  if (semantic === 'projection') {
    return ops.gather(ops.tanh(ops.linear(tokens, affine(parameters, 'semantic.projection'))), textTokens);
  }
  const gru = (direction: string): GruWeights<Value> => ({
    input: affine(parameters, `semantic.gru.${direction}.input`),
    hidden: affine(parameters, `semantic.gru.${direction}.hidden`),
  });
  return ops.biGru(tokens, { textTokens, reversal }, { forward: gru('forward'), backward: gru('backward') });
}

/** α = softmax(wᵀ tanh(W_h h + W_e e + b + Embed(distance))),  V_s = Σ α h */
export function semanticChannel<Value>(
  ops: Ops<Value>,
  parameters: Parameters<Value>,
  architecture: Architecture,
  { tokens, entities }: Encoded<Value>,
  inputs: ModelInputs<Value>,
): Channel<Value> {
  const { entityTexts, tokenMask, distances } = inputs;
  const states = tokenStates(ops, parameters, architecture, tokens, inputs);
  let keys = ops.gather(ops.linear(states, affine(parameters, 'semantic.key')), entityTexts); // [E, T, D]
  if (architecture.distance) keys = ops.add(keys, ops.gather(parameters('semantic.distance'), distances));
  const query = ops.linear(entities, { weight: parameters('semantic.query.weight') }); // [E, D]
  const scores = ops.dotEachToken(
    ops.tanh(ops.addToEachToken(keys, query)),
    parameters('semantic.score.weight'),
  );
  const attention = ops.maskedSoftmax(scores, tokenMask); // [E, T]
  return { attention, vector: ops.weightedSum(attention, ops.gather(states, entityTexts)) };
}

/** u = tanh(W_u x + Embed(c)),  β = softmax(u · W_q e) over dictionary words and the target,  V_d = Σ β u */
export function dictionaryChannel<Value>(
  ops: Ops<Value>,
  parameters: Parameters<Value>,
  { wordsOnly, gruSize }: Architecture,
  { tokens, entities }: Encoded<Value>,
  { textTokens, entityTexts, categories, dictionaryMask, wordMask }: ModelInputs<Value>,
): Channel<Value> {
  const projected = ops.linear(tokens, { weight: parameters('dictionary.value.weight') }); // [N, D]
  const words = ops.gather(projected, ops.gather(textTokens, entityTexts)); // [E, T, D]
  const values = ops.tanh(ops.add(words, ops.gather(parameters('dictionary.category'), categories)));
  const query = ops.linear(entities, { weight: parameters('dictionary.query.weight') }); // [E, D]
  const scores = ops.dotEachToken(values, query); // [E, T]
  // Unscaled, and with the target among its choices, β can settle on the target and never see a word.
  const attention = wordsOnly
    ? ops.maskedSoftmax(ops.scale(scores, (2 * gruSize) ** -0.5), wordMask)
    : ops.maskedSoftmax(scores, dictionaryMask);
  return { attention, vector: ops.weightedSum(attention, values) };
}
