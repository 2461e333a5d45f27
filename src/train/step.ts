import * as tf from '@tensorflow/tfjs';
import { modelInputs, upload } from '../data/batch.js';
import { lossInputs, type LossSettings } from '../data/loss-inputs.js';
import type { Target } from '../data/targets.js';
import type { DropoutRates } from '../models/architecture.js';
import { forward } from '../models/bert-dca.js';
import type { LossInputs, ModelInputs } from '../models/inputs.js';
import { loss } from '../models/loss.js';
import type { Weights } from '../models/weights.js';
import { deriveSeed } from '../random.js';
import type { Config } from '../run/config.js';
import { intoPasses } from './batches.js';
import type { Optimizer } from './optimizer.js';

export interface Learner {
  weights: Weights;
  optimizer: Optimizer;
  config: Config;
  lossSettings: LossSettings;
}

type PassInputs = ModelInputs<tf.Tensor> & LossInputs<tf.Tensor>;

export type Differentiated = {
  /** [2] The cross-entropy and the dictionary loss. */
  losses: tf.Tensor;
  /** One for each weight that is trained. */
  gradients: tf.Tensor[];
};

/** All that differs from one step to the next, already on the device. */
export interface StepInputs {
  passes: PassInputs[];
  stepNumber: tf.Tensor;
  rateFactor: tf.Tensor;
}

function dropoutRates({ weights, config }: Learner): DropoutRates {
  const { hiddenDropout, attentionDropout } = weights.architecture.encoder;
  return {
    hidden: config.encoder.dropout ?? hiddenDropout,
    attention: config.encoder.dropout ?? attentionDropout,
    fusion: config.model.dropout,
  };
}

export function uploadPasses({ config, lossSettings }: Learner, batch: Target[]): PassInputs[] {
  return intoPasses(batch, config.train.accumulationSteps).map((targets) =>
    upload({ ...modelInputs(targets), ...lossInputs(targets, batch, lossSettings) }),
  );
}

function differentiatePass(learner: Learner, inputs: PassInputs): Differentiated {
  const { backend, parameters, architecture } = learner.weights;
  let losses: tf.Tensor | undefined;
  try {
    const gradients = backend.gradients(
      () => {
        const outputs = forward(backend.ops, parameters, architecture, inputs, dropoutRates(learner));
        const { crossEntropy, dictionary, total } = loss(outputs, inputs, learner.config.loss.lambda);
        losses = tf.keep(tf.stack([crossEntropy, dictionary]));
        return total;
      },
      learner.optimizer.trained.map(({ working }) => working),
    );
    return { losses: losses!.clone(), gradients };
  } finally {
    losses?.dispose();
  }
}

/** The losses and gradients of a batch, summed over its passes. */
export function differentiate(learner: Learner, passes: PassInputs[]): Differentiated {
  const total = tf.tidy(() => differentiatePass(learner, passes[0]!));
  for (const pass of passes.slice(1)) {
    const { losses, gradients } = tf.tidy(() => differentiatePass(learner, pass));
    // Terms are freed one by one, so that there are never three sets of gradients.
    const added = (a: tf.Tensor, b: tf.Tensor): tf.Tensor => {
      const sum = tf.add(a, b);
      tf.dispose([a, b]);
      return sum;
    };
    total.losses = added(total.losses, losses);
    total.gradients = total.gradients.map((gradient, index) => added(gradient, gradients[index]!));
  }
  return total;
}

/**
 * Forward, backward, clipping and AdamW. It uploads nothing, reads nothing back and depends on its inputs'
 * shapes alone, which is what recording it as a CUDA graph requires.
 */
export function deviceStep(learner: Learner, { passes, stepNumber, rateFactor }: StepInputs): tf.Tensor {
  const { losses, gradients } = differentiate(learner, passes);
  const norm = learner.optimizer.update(gradients, stepNumber, rateFactor);
  return tf.concat([losses, tf.reshape(norm, [1])]);
}

/** Trains on one batch. Returns [cross-entropy, dictionary loss, gradient norm], still on the device. */
export function trainStep(learner: Learner, batch: Target[], step: number, rateFactor: number): tf.Tensor {
  const { backend } = learner.weights;
  return backend.tidy(() => {
    backend.seed(deriveSeed(learner.config.train.seed, 'dropout', step));
    return deviceStep(learner, {
      passes: uploadPasses(learner, batch),
      stepNumber: tf.scalar(step + 1),
      rateFactor: tf.scalar(rateFactor),
    });
  });
}
