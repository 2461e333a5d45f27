import * as tf from '@tensorflow/tfjs';
import { deriveSeed } from '../base/random.js';
import { type HostTensor, modelInputs } from '../data/batch/batch.js';
import { lossInputs, type LossSettings } from '../data/batch/loss-inputs.js';
import { type BatchShape, shapeOf } from '../data/batch/shape.js';
import type { Target } from '../data/batch/targets.js';
import type { FrozenCache } from '../infer/frozen.js';
import type { DropoutRates } from '../models/architecture.js';
import { forward } from '../models/bert-dca.js';
import { loss } from '../models/loss.js';
import type { Weights } from '../models/weights.js';
import type { Config } from '../run/config.js';
import type { Passes } from './capture/buckets.js';
import type { AllReduce } from './distributed/all-reduce.js';
import { frozenLayers } from './freezing.js';
import type { Optimizer } from './optimizer.js';
import { type PassInputs, type StepInputs, uploadStep } from './step-inputs.js';

export interface Learner {
  weights: Weights;
  optimizer: Optimizer;
  config: Config;
  lossSettings: LossSettings;
  /** It holds all of the training passages or none, since a captured step has fixed inputs. */
  cache?: FrozenCache;
  /** With several ranks. */
  exchange?: AllReduce;
}

export type Differentiated = {
  /** [2] The cross-entropy and the dictionary loss. */
  losses: tf.Tensor;
  /** One for each weight that is trained. */
  gradients: tf.Tensor[];
};

function dropoutRates({ weights, config }: Learner): DropoutRates {
  const { hiddenDropout, attentionDropout } = weights.architecture.encoder;
  return {
    hidden: config.encoder.dropout ?? hiddenDropout,
    attention: config.encoder.dropout ?? attentionDropout,
    fusion: config.model.dropout,
  };
}

/** Each pass takes the smallest shape that holds it, unless one is given. `batch` includes the other ranks' shares. */
export function hostStep(
  learner: Learner,
  passes: Passes,
  step: number,
  rateFactor: number,
  shape?: BatchShape,
  batch = passes.flat(),
): StepInputs<HostTensor> {
  const scalar = (value: number): HostTensor => ({ shape: [], values: Float32Array.of(value) });
  return {
    passes: passes.map((targets) => {
      const sizes = shape ?? shapeOf(targets);
      const inputs = modelInputs(targets, sizes);
      learner.cache?.supply(inputs, targets);
      return { ...inputs, ...lossInputs(targets, batch, learner.lossSettings, sizes) };
    }),
    schedule: { stepNumber: scalar(step + 1), rateFactor: scalar(rateFactor) },
  };
}

function differentiatePass(learner: Learner, inputs: PassInputs): Differentiated {
  const { backend, parameters, architecture } = learner.weights;
  const frozen = frozenLayers(learner.config, architecture);
  const { lossScale } = learner.optimizer;
  let losses: tf.Tensor | undefined;
  try {
    const gradients = backend.gradients(
      () => {
        const outputs = forward(backend.ops, parameters, architecture, inputs, dropoutRates(learner), frozen);
        const { crossEntropy, dictionary, total } = loss(outputs, inputs, learner.config.loss.lambda);
        losses = tf.keep(tf.stack([crossEntropy, dictionary]));
        return lossScale ? tf.mul(total, lossScale) : total;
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
      const sum = tf.tidy(() => tf.add(tf.cast(a, 'float32'), b));
      tf.dispose([a, b]);
      return sum;
    };
    total.losses = added(total.losses, losses);
    total.gradients = total.gradients.map((gradient, index) => added(gradient, gradients[index]!));
  }
  return total;
}

function update(
  learner: Learner,
  { losses, gradients }: Differentiated,
  { schedule }: StepInputs,
): tf.Tensor {
  const norm = learner.optimizer.update(gradients, schedule.stepNumber, schedule.rateFactor);
  return tf.concat([losses, tf.reshape(norm, [1])]);
}

/** A stretch of device work. A step's result is that of its last. */
export type Stage = () => tf.Tensor;

/**
 * Forward, backward, clipping and AdamW: one stage, or with several ranks, one on each side of the exchange. A stage
 * uploads nothing, reads nothing back and depends on its inputs' shapes alone, which is what recording it as a CUDA
 * graph requires.
 */
export function stagesOf(learner: Learner, inputs: StepInputs): Stage[] {
  const { exchange } = learner;
  const own = (): Differentiated => differentiate(learner, inputs.passes);
  if (!exchange) return [() => update(learner, own(), inputs)];
  return [
    () => tf.tidy(() => exchange.offer(inputs.passes.length > 0 ? own() : undefined)),
    () => update(learner, exchange.totals, inputs),
  ];
}

/** Each rank has its own masks. Rank 0's are those of a lone process. */
export function seedStep({ weights, config, exchange }: Learner, step: number): void {
  const rank = exchange?.group.index ? [exchange.group.index] : [];
  weights.backend.seed(deriveSeed(config.train.seed, 'dropout', step, ...rank));
}

/** Without the ranks' whole `batch`, it is this rank's own trial, and nothing is exchanged. */
export function runStages(learner: Learner, stages: Stage[], step: number, batch?: Target[]): tf.Tensor {
  seedStep(learner, step);
  const result = stages[0]!();
  if (batch) learner.exchange?.sum(batch);
  return stages[1]?.() ?? result;
}

/** Trains on one batch. Returns [cross-entropy, dictionary loss, gradient norm], still on the device. */
export function trainStep(
  learner: Learner,
  passes: Passes,
  step: number,
  rateFactor: number,
  shape?: BatchShape,
  batch?: Target[],
): tf.Tensor {
  return learner.weights.backend.tidy(() => {
    const { inputs } = uploadStep(hostStep(learner, passes, step, rateFactor, shape, batch));
    return runStages(learner, stagesOf(learner, inputs), step, batch);
  });
}
