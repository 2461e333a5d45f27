import type * as tf from '@tensorflow/tfjs';
import type { HostTensor } from '../data/batch/batch.js';
import type { BatchShape } from '../data/batch/shape.js';
import type { Target } from '../data/batch/targets.js';
import type { LossName } from '../events.js';
import type { ModelOutputs } from '../models/bert-dca.js';
import type { Config } from '../run/config.js';

/** The settings under `loss`, with a class weight for each label. */
export type LossSettings = Omit<Config['loss'], 'classWeights'> & {
  labels: string[];
  classWeights: number[];
  /** The user's own, by their names in logs. */
  ownTerms?: [LossName, LossTerm][];
};

/** One pass over some of a step's `batch`, which holds the other passes' and ranks' targets too. */
export interface LossPass {
  targets: Target[];
  batch: Target[];
  shape: BatchShape;
}

/**
 * A part of the loss. Its inputs carry the divisor of its mean over the whole batch, so that the values of a step's
 * passes and ranks simply add up. Their names must differ from the model's inputs' and from other terms'.
 */
export interface LossTerm<Inputs extends object = object> {
  /** Their shapes may depend on `pass.shape` alone, so that the step can be captured. */
  inputs(pass: LossPass, settings: LossSettings): { [Name in keyof Inputs]: HostTensor };
  /** A scalar, or nothing if the model lacks what the term is about. */
  value(outputs: ModelOutputs<tf.Tensor>, inputs: Inputs): tf.Tensor | undefined;
  weight(settings: LossSettings): number;
  /** Why a step with it cannot be captured, if it cannot. */
  uncapturable?: string;
  /** Its learning curve in a run's report. `name` is the file's. The user's own terms share one. */
  figure?: { name: string; title: string; caption: string };
}
