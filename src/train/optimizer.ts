import * as tf from '@tensorflow/tfjs';
import type { AdamWGroup } from '../backend/adamw.js';
import { withOutOfMemoryWorded } from '../errors.js';
import type { ParameterSpec } from '../models/parameters.js';
import type { Weight, Weights } from '../models/weights.js';
import type { Config } from '../run/config.js';

export const MOMENTS = ['firstMoment', 'secondMoment'] as const;
type Moment = (typeof MOMENTS)[number];

type TrainedWeight = Weight & Record<Moment, tf.Variable>;

/** High enough to lift fp16's small gradients above underflow, and low enough that the first steps count. */
const FIRST_LOSS_SCALE = 2 ** 12;

/** AdamW over the weights that are not frozen, with a learning rate for each layer. */
export class Optimizer {
  readonly trained: TrainedWeight[] = [];
  /** In fp16, what to multiply the loss by before differentiating. */
  readonly lossScale?: tf.Variable;

  constructor(
    private readonly weights: Weights,
    private readonly config: Config,
  ) {
    for (const weight of weights.all.filter(({ spec }) => !spec.frozen)) {
      weights.backend.tidy(() => {
        const zeros = (): tf.Variable => tf.variable(tf.zerosLike(weight.master));
        this.trained.push({ ...weight, firstMoment: zeros(), secondMoment: zeros() });
      });
    }
    if (weights.backend.runtime.precision === 'fp16')
      this.lossScale = weights.backend.tidy(() => tf.variable(tf.scalar(FIRST_LOSS_SCALE)));
  }

  /** A run that changes to fp16 as it resumes has no `lossScale` to give. */
  restore(read: (moment: Moment, spec: ParameterSpec) => Float32Array, lossScale?: Float32Array): void {
    if (lossScale) this.weights.backend.tidy(() => this.lossScale?.assign(tf.tensor(lossScale, [])));
    for (const weight of this.trained) {
      for (const moment of MOMENTS) {
        this.weights.backend.tidy(() =>
          weight[moment].assign(tf.tensor(read(moment, weight.spec), weight.spec.shape)),
        );
      }
    }
  }

  /** Takes a gradient for each of `trained`, and returns their norm before clipping. */
  update(gradients: tf.Tensor[], stepNumber: tf.Tensor, rateFactor: tf.Tensor): tf.Tensor {
    const groups = new Map<string, AdamWGroup>();
    this.trained.forEach((weight, index) => {
      const learningRate = this.peakRate(weight.spec);
      const weightDecay = weight.spec.decays ? this.config.train.weightDecay : 0;
      const key = `${learningRate}/${weightDecay}`;
      if (!groups.has(key)) groups.set(key, { learningRate, weightDecay, slots: [] });
      groups.get(key)!.slots.push({ ...weight, gradient: gradients[index]! });
    });
    const [{ clipNorm }, { lossScale }] = [this.config.train, this];
    try {
      return this.weights.backend.adamW({
        groups: [...groups.values()],
        stepNumber,
        rateFactor,
        clipNorm,
        lossScale,
      });
    } catch (error) {
      throw withOutOfMemoryWorded(error, 'while updating the weights');
    }
  }

  private peakRate({ rate }: ParameterSpec): number {
    const { train } = this.config;
    return rate ? train[rate.peak] * train.layerDecay ** rate.decays : train.headLearningRate;
  }

  dispose(): void {
    for (const weight of this.trained.splice(0)) for (const moment of MOMENTS) weight[moment].dispose();
    this.lossScale?.dispose();
  }
}
