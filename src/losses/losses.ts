import * as tf from '@tensorflow/tfjs';
import type { LossName } from '../events.js';
import type { ModelOutputs } from '../models/bert-dca.js';
import { crossEntropy } from './cross-entropy.js';
import { dictionaryLoss } from './dictionary.js';
import type { LossPass, LossSettings, LossTerm } from './term.js';

/** Every term of the loss, by its name in logs. Events, checkpoints, capture, all-reduce and figures follow this list. */
export const LOSS_TERMS = Object.entries({ crossEntropy, dictionaryLoss } satisfies Record<
  LossName,
  LossTerm
>) as [LossName, LossTerm][];

export function lossInputs(pass: LossPass, settings: LossSettings): object {
  return Object.assign({}, ...LOSS_TERMS.map(([, term]) => term.inputs(pass, settings))) as object;
}

/** Each term's value before it is weighted, as a vector, and the weighted sum. */
export function loss(
  outputs: ModelOutputs<tf.Tensor>,
  inputs: object,
  settings: LossSettings,
): { values: tf.Tensor; total: tf.Tensor } {
  const values = LOSS_TERMS.map(([, term]) => term.value(outputs, inputs));
  const weighted = LOSS_TERMS.flatMap(([, term], index) => {
    const [value, weight] = [values[index], term.weight(settings)];
    return value ? [weight === 1 ? value : tf.mul(value, weight)] : [];
  });
  return {
    values: tf.stack(values.map((value) => value ?? tf.scalar(0))),
    total: weighted.reduce((sum, value) => tf.add(sum, value)),
  };
}
