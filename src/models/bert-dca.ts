import type { Ops } from '../backend/ops.js';
import { type Architecture, type DropoutRates, NO_DROPOUT } from './architecture.js';
import { dictionaryChannel, semanticChannel } from './channels.js';
import { encode } from './encoder.js';
import type { ModelInputs } from './inputs.js';
import { affine, type Parameters } from './parameters.js';

export interface ModelOutputs<Value> {
  /** [E, C] */
  logits: Value;
  /** [E, C] */
  probabilities: Value;
  /** [E, T] α */
  attention: Value;
  /** [E, T] β */
  dictionaryAttention: Value;
}

/** BERT-DCA. One encoder pass serves all the entities of a text. */
export function forward<Value>(
  ops: Ops<Value>,
  parameters: Parameters<Value>,
  architecture: Architecture,
  inputs: ModelInputs<Value>,
  dropout: DropoutRates = NO_DROPOUT,
): ModelOutputs<Value> {
  const tokens = encode(ops, parameters, architecture.encoder, inputs, dropout); // [N, H]
  const entities = ops.weightedSum(inputs.targetWeights, ops.gather(tokens, inputs.targetTokens)); // [E, H]
  const semantic = semanticChannel(ops, parameters, { tokens, entities }, inputs);
  const dictionary = dictionaryChannel(ops, parameters, { tokens, entities }, inputs);
  // The two channels stacked as rows and flattened: [E, 2D].
  const fused = ops.dropout(ops.concat([semantic.vector, dictionary.vector]), dropout.fusion);
  const logits = ops.linear(fused, affine(parameters, 'output'));
  return {
    logits,
    probabilities: ops.softmax(logits),
    attention: semantic.attention,
    dictionaryAttention: dictionary.attention,
  };
}
