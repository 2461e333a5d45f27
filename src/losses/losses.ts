import * as tf from '@tensorflow/tfjs';
import type { LossName } from '../events.js';
import type { ModelOutputs } from '../models/bert-dca.js';
import { crossEntropy } from './cross-entropy.js';
import { dictionaryLoss } from './dictionary.js';
import { taggingLoss } from './tagging.js';
import type { LossPass, LossSettings, LossTerm } from './term.js';

/** The built-in terms of the loss, by their names in logs. */
export const LOSS_TERMS = Object.entries({ crossEntropy, dictionaryLoss, taggingLoss } satisfies Record<
  LossName,
  LossTerm
>) as [LossName, LossTerm][];

/** Every term of a run's loss. Events, checkpoints, capture and all-reduce follow this list. */
export function termsOf({ ownTerms = [] }: LossSettings): [LossName, LossTerm][] {
  return [...LOSS_TERMS, ...ownTerms];
}

export function lossInputs(pass: LossPass, settings: LossSettings): object {
  return Object.assign({}, ...termsOf(settings).map(([, term]) => term.inputs(pass, settings))) as object;
}

/** Each term's value before it is weighted, as a vector, and the weighted sum. */
export function loss(
  outputs: ModelOutputs<tf.Tensor>,
  inputs: object,
  settings: LossSettings,
): { values: tf.Tensor; total: tf.Tensor } {
  const terms = termsOf(settings);
  const values = terms.map(([, term]) => term.value(outputs, inputs));
  const weighted = terms.flatMap(([, term], index) => {
    const [value, weight] = [values[index], term.weight(settings)];
    return value ? [weight === 1 ? value : tf.mul(value, weight)] : [];
  });
  return {
    values: tf.stack(values.map((value) => value ?? tf.scalar(0))),
    total: weighted.reduce((sum, value) => tf.add(sum, value)),
  };
}
