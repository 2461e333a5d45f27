import * as tf from '@tensorflow/tfjs';
import { deriveSeed } from '../base/random.js';
import { type HostTensor, modelInputs } from '../data/batch/batch.js';
import { type BatchShape, shapeOf } from '../data/batch/shape.js';
import type { Target } from '../data/batch/targets.js';
import { loss, lossInputs } from '../losses/losses.js';
import type { DropoutRates } from '../models/architecture.js';
import { forward } from '../models/bert-dca.js';
import type { ModelInputs } from '../models/inputs.js';
import type { Passes } from './capture/buckets.js';
import { type Differentiated, type StepInputs, uploadStep } from './step-inputs.js';
import type { Trainer } from './trainer.js';

/** What to train on, and when. */
export interface StepPlan {
  passes: Passes;
  /** Counts from 0. */
  step: number;
  rateFactor: number;
  /** Of every pass. By default, each takes the smallest that holds it. */
  shape?: BatchShape;
  /** All ranks' shares together. Without it, the step is this rank's own trial, and there is no all-reduce. */
  globalBatch?: Target[];
}

function dropoutRates({ weights, config }: Trainer): DropoutRates {
  const { hiddenDropout, attentionDropout } = weights.architecture.encoder;
  return {
    hidden: config.encoder.dropout ?? hiddenDropout,
    attention: config.encoder.dropout ?? attentionDropout,
    fusion: config.model.dropout,
  };
}

export function hostStep(
  trainer: Trainer,
  { passes, step, rateFactor, shape, globalBatch }: StepPlan,
): StepInputs<HostTensor> {
  const batch = globalBatch ?? passes.flat();
  const scalar = (value: number): HostTensor => ({ shape: [], values: Float32Array.of(value) });
  return {
    passes: passes.map((targets) => {
      const sizes = shape ?? shapeOf(targets);
      const inputs = modelInputs(targets, sizes);
      trainer.cache?.supply(inputs, targets, trainer.weights);
      return { ...inputs, ...lossInputs({ targets, batch, shape: sizes }, trainer.lossSettings) };
    }),
    schedule: { stepNumber: scalar(step + 1), rateFactor: scalar(rateFactor) },
  };
}

function differentiatePass(trainer: Trainer, inputs: ModelInputs<tf.Tensor>): Differentiated {
  const { backend, parameters, architecture, tuning } = trainer.weights;
  const { lossScale } = trainer.optimizer;
  let losses: tf.Tensor | undefined;
  try {
    const gradients = backend.gradients(
      () => {
        const outputs = forward(backend.ops, parameters, architecture, inputs, dropoutRates(trainer), tuning);
        const { values, total } = loss(outputs, inputs, trainer.lossSettings);
        losses = tf.keep(values);
        return lossScale ? tf.mul(total, lossScale) : total;
      },
      trainer.optimizer.trained.map(({ working }) => working),
    );
    return { losses: losses!.clone(), gradients };
  } finally {
    losses?.dispose();
  }
}

/** The losses and gradients of a batch, summed over its passes. */
export function differentiate(trainer: Trainer, passes: ModelInputs<tf.Tensor>[]): Differentiated {
  const total = tf.tidy(() => differentiatePass(trainer, passes[0]!));
  for (const pass of passes.slice(1)) {
    const { losses, gradients } = tf.tidy(() => differentiatePass(trainer, pass));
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
  trainer: Trainer,
  { losses, gradients }: Differentiated,
  { schedule }: StepInputs,
): tf.Tensor {
  const norm = trainer.optimizer.update(gradients, schedule.stepNumber, schedule.rateFactor);
  return tf.concat([losses, tf.reshape(norm, [1])]);
}

/** A stretch of device work. A step's result is that of its last. */
export type Stage = () => tf.Tensor;

/**
 * Forward, backward, clipping and AdamW: one stage, or with several ranks, one on each side of the all-reduce. A stage
 * uploads nothing, reads nothing back and depends on its inputs' shapes alone, which is what recording it as a CUDA
 * graph requires.
 */
export function stagesOf(trainer: Trainer, inputs: StepInputs): Stage[] {
  const { allReduce } = trainer;
  const own = (): Differentiated => differentiate(trainer, inputs.passes);
  if (!allReduce) return [() => update(trainer, own(), inputs)];
  return [
    () => tf.tidy(() => allReduce.offer(inputs.passes.length > 0 ? own() : undefined)),
    () => update(trainer, allReduce.totals, inputs),
  ];
}

/** Each rank has its own masks. Rank 0's are those of a lone process. */
export function seedStep({ weights, config, ranks }: Trainer, step: number): void {
  const rank = ranks.index > 0 ? [ranks.index] : [];
  weights.backend.seed(deriveSeed(config.train.seed, 'dropout', step, ...rank));
}

export function runStages(trainer: Trainer, stages: Stage[], { step, globalBatch }: StepPlan): tf.Tensor {
  seedStep(trainer, step);
  const result = stages[0]!();
  if (globalBatch) trainer.allReduce?.sum(globalBatch);
  return stages[1]?.() ?? result;
}

/** Trains on one batch. Returns the value of each loss term and then the gradient norm, still on the device. */
export function trainStep(trainer: Trainer, step: StepPlan): tf.Tensor {
  return trainer.weights.backend.tidy(() => {
    const { inputs } = uploadStep(hostStep(trainer, step));
    return runStages(trainer, stagesOf(trainer, inputs), step);
  });
}
