import * as tf from '@tensorflow/tfjs';

export const BETA1 = 0.9;
export const BETA2 = 0.999;
export const EPSILON = 1e-8;
/** Added to the gradient norm before clipping, as PyTorch does. */
export const NORM_EPSILON = 1e-6;

export interface AdamWSlot {
  master: tf.Variable;
  /** What the forward pass reads: `master` itself, or its half-precision copy. */
  working: tf.Variable;
  firstMoment: tf.Variable;
  secondMoment: tf.Variable;
  gradient: tf.Tensor;
}

export interface AdamWGroup {
  slots: AdamWSlot[];
  learningRate: number;
  weightDecay: number;
}

/** What changes from step to step is a tensor, since a captured graph would freeze a number. */
export interface AdamWStep {
  groups: AdamWGroup[];
  /** Counts from 1. */
  stepNumber: tf.Tensor;
  /** The schedule's share of each group's learning rate. */
  rateFactor: tf.Tensor;
  /** 0 for no clipping. */
  clipNorm: number;
  /** In fp16: what the loss was multiplied by. A step that overflows is skipped, and this is adjusted in place. */
  lossScale?: tf.Variable;
}

/** Clipping and AdamW in core TF.js ops. Returns the gradient norm before clipping. */
export function coreAdamW({ groups, stepNumber, rateFactor, clipNorm }: AdamWStep): tf.Tensor {
  return tf.tidy(() => {
    const squares = groups.flatMap(({ slots }) =>
      slots.map(({ gradient }) => tf.tidy(() => tf.sum(tf.square(gradient)))),
    );
    const norm = tf.sqrt(tf.addN(squares));
    const clip = clipNorm > 0 ? tf.minimum(1, tf.div(clipNorm, tf.add(norm, NORM_EPSILON))) : tf.scalar(1);
    const firstShare = tf.mul(clip, 1 - BETA1);
    const secondShare = tf.mul(tf.square(clip), 1 - BETA2);
    // 1 − βᵗ, written so that float32 keeps its digits while βᵗ is near 1.
    const unbias = (beta: number): tf.Tensor => tf.neg(tf.expm1(tf.mul(stepNumber, Math.log(beta))));
    const secondCorrection = tf.sqrt(unbias(BETA2));
    const epsilon = tf.mul(secondCorrection, EPSILON);

    for (const { slots, learningRate, weightDecay } of groups) {
      const rate = tf.mul(rateFactor, learningRate);
      const stepSize = tf.div(tf.mul(rate, secondCorrection), unbias(BETA1));
      const retained = tf.sub(1, tf.mul(rate, weightDecay));
      for (const { master, firstMoment, secondMoment, gradient } of slots) {
        tf.tidy(() => {
          firstMoment.assign(tf.add(tf.mul(firstMoment, BETA1), tf.mul(gradient, firstShare)));
          secondMoment.assign(tf.add(tf.mul(secondMoment, BETA2), tf.mul(tf.square(gradient), secondShare)));
          const change = tf.div(tf.mul(firstMoment, stepSize), tf.add(tf.sqrt(secondMoment), epsilon));
          master.assign(tf.sub(weightDecay > 0 ? tf.mul(master, retained) : master, change));
        });
      }
    }
    return norm;
  });
}
