import { appendFileSync, statSync, truncateSync } from 'node:fs';
import type * as tf from '@tensorflow/tfjs';
import type { Observed, StepMetrics, ValidationMetrics } from '../events.js';
import { runFile } from '../run/folder.js';
import { type LoopState, notFinite } from './checkpoint.js';

/** Collects each step's figures and writes metrics.jsonl. Figures stay on the device until they are needed. */
export class TrainingLog {
  private readonly file: string;
  private pending: tf.Tensor[] = [];

  constructor(
    folder: string,
    private readonly state: LoopState,
    private readonly observer: Observed,
  ) {
    this.file = runFile(folder, 'metrics');
    appendFileSync(this.file, '');
    // Lines from after the checkpoint are about to be written again.
    state.metricsBytes = Math.min(state.metricsBytes, statSync(this.file).size);
    truncateSync(this.file, state.metricsBytes);
  }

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

  /** Writes the means since the last line, and returns the mean loss. */
  logSteps(epoch: number, learningRate: number, lambda: number): number {
    this.settle();
    const { steps, ...sums } = this.state.unlogged;
    const [crossEntropy, dictionaryLoss] = [sums.crossEntropy / steps, sums.dictionaryLoss / steps];
    const loss = crossEntropy + lambda * dictionaryLoss;
    const gradientNorm = sums.gradientNorm / steps;
    this.write({
      type: 'train',
      step: this.state.step,
      epoch,
      loss,
      crossEntropy,
      dictionaryLoss,
      gradientNorm,
      learningRate,
    });
    this.state.unlogged = nothingUnlogged();
    return loss;
  }

  write(entry: StepMetrics | ValidationMetrics): void {
    const line = `${JSON.stringify(entry)}\n`;
    appendFileSync(this.file, line);
    this.state.metricsBytes += Buffer.byteLength(line);
    this.observer.onEvent?.(entry);
  }

  dispose(): void {
    for (const figures of this.pending.splice(0)) figures.dispose();
  }
}

export function nothingUnlogged(): LoopState['unlogged'] {
  return { steps: 0, crossEntropy: 0, dictionaryLoss: 0, gradientNorm: 0 };
}
