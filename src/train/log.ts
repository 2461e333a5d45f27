import type * as tf from '@tensorflow/tfjs';
import type { StepMetrics } from '../events.js';
import { type LoopState, notFinite } from './checkpoint.js';

/** Collects each step's figures, which stay on the device until they are needed. */
export class TrainingLog {
  private pending: tf.Tensor[] = [];

  constructor(private readonly state: LoopState) {}

  /** Takes over the result of `trainStep`. */
  add(figures: tf.Tensor): void {
    this.pending.push(figures);
  }

  /** Waits for the device, and stops the run if any step so far has diverged. */
  settle(): void {
    const steps = this.pending.map((figures) => [...figures.dataSync()] as [number, number, number]);
    this.dispose();
    const { unlogged } = this.state;
    steps.forEach(([crossEntropy, dictionaryLoss, gradientNorm], index) => {
      const step = this.state.step - steps.length + index + 1;
      if (!Number.isFinite(crossEntropy + dictionaryLoss)) throw notFinite(`the loss of step ${step}`);
      if (!Number.isFinite(gradientNorm)) throw notFinite(`the gradient of step ${step}`);
      unlogged.steps++;
      unlogged.crossEntropy += crossEntropy;
      unlogged.dictionaryLoss += dictionaryLoss;
      unlogged.gradientNorm += gradientNorm;
    });
  }

  /** The means since it was last called. */
  means(epoch: number, learningRate: number, lambda: number): StepMetrics {
    this.settle();
    const { steps, ...sums } = this.state.unlogged;
    const [crossEntropy, dictionaryLoss] = [sums.crossEntropy / steps, sums.dictionaryLoss / steps];
    const loss = crossEntropy + lambda * dictionaryLoss;
    const gradientNorm = sums.gradientNorm / steps;
    this.state.unlogged = nothingUnlogged();
    return {
      type: 'train',
      step: this.state.step,
      epoch,
      loss,
      crossEntropy,
      dictionaryLoss,
      gradientNorm,
      learningRate,
    };
  }

  dispose(): void {
    for (const figures of this.pending.splice(0)) figures.dispose();
  }
}

export function nothingUnlogged(): LoopState['unlogged'] {
  return { steps: 0, crossEntropy: 0, dictionaryLoss: 0, gradientNorm: 0 };
}
