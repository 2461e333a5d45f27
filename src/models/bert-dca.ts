import type { Ops } from '../backend/ops.js';
import { type Architecture, type DropoutRates, fusesEntity, NO_DROPOUT } from './architecture.js';
import { dictionaryChannel, semanticChannel } from './channels.js';
import { encode, encoderSpecs } from './encoders/encoder.js';
import type { ModelInputs } from './inputs.js';
import { affine, headSpecs, type Parameters, type ParameterSpec, type Tuning } from './parameters.js';

export interface ModelOutputs<Value> {
  /** [E, C] */
  logits: Value;
  /** [E, C] */
  probabilities: Value;
  /** [E, T] α, if the model has that channel. */
  attention?: Value;
  /** [E, T] β, likewise. */
  dictionaryAttention?: Value;
  /** [N, 5] The log-probability of each `Tag`, if the model has a tagger. */
  tags?: Value;
}

export function parameterSpecs(architecture: Architecture, tuning?: Tuning): ParameterSpec[] {
  return [...encoderSpecs(architecture.encoder, tuning), ...headSpecs(architecture)];
}

/** [N, H] → [N, 5] */
export function tagTokens<Value>(ops: Ops<Value>, parameters: Parameters<Value>, tokens: Value): Value {
  return ops.logSoftmax(ops.linear(tokens, { weight: parameters('tagger.weight') }));
}

/** BERT-DCA and its variants. */
export function forward<Value>(
  ops: Ops<Value>,
  parameters: Parameters<Value>,
  architecture: Architecture,
  inputs: ModelInputs<Value>,
  dropout: DropoutRates = NO_DROPOUT,
  tuning: Tuning = {},
): ModelOutputs<Value> {
  const tokens = encode(ops, parameters, architecture, inputs, dropout, tuning); // [N, H]
  const entities = ops.weightedSum(inputs.targetWeights, ops.gather(tokens, inputs.targetTokens)); // [E, H]
  const encoded = { tokens, entities };
  const semantic =
    architecture.semantic === 'entity'
      ? undefined
      : semanticChannel(ops, parameters, architecture, encoded, inputs);
  const dictionary = architecture.dictionaryChannel
    ? dictionaryChannel(ops, parameters, architecture, encoded, inputs)
    : undefined;
  const rows = [
    semantic?.vector,
    fusesEntity(architecture) ? entities : undefined,
    dictionary?.vector,
  ].filter((row) => row !== undefined);
  // Stacked as rows and flattened.
  const fused = ops.dropout(rows.length === 1 ? rows[0]! : ops.concat(rows), dropout.fusion);
  const logits = ops.linear(fused, affine(parameters, 'output'));
  return {
    logits,
    probabilities: ops.softmax(logits),
    attention: semantic?.attention,
    dictionaryAttention: dictionary?.attention,
    tags: architecture.tagger ? tagTokens(ops, parameters, tokens) : undefined,
  };
}
