import type * as tf from '@tensorflow/tfjs';
import type { LossName, StepMetrics } from '../events.js';
import { termsOf } from '../losses/losses.js';
import type { LossSettings } from '../losses/term.js';
import { type LoopState, notFinite } from './checkpoint.js';

/** What a step returns, in its order. */
export function stepFigures(settings: LossSettings): (LossName | 'gradientNorm')[] {
  return [...termsOf(settings).map(([name]) => name), 'gradientNorm'];
}

/** Collects each step's figures, which stay on the device until they are needed. */
export class TrainingLog {
  private pending: tf.Tensor[] = [];

  constructor(
    private readonly state: LoopState,
    private readonly settings: LossSettings,
  ) {}

  /** Takes over the result of `trainStep`. */
  add(figures: tf.Tensor): void {
    this.pending.push(figures);
  }

  /** Waits for the device, and stops the run if any step so far has diverged. */
  settle(): void {
    const steps = this.pending.map((figures) => figures.dataSync());
    this.dispose();
    const { unlogged } = this.state;
    steps.forEach((figures, index) => {
      const step = this.state.step - steps.length + index + 1;
      const own = this.settings.ownTerms?.map(([name]): string => name) ?? [];
      stepFigures(this.settings).forEach((name, place) => {
        if (!Number.isFinite(figures[place]))
          throw notFinite(
            `the ${name === 'gradientNorm' ? 'gradient' : 'loss'} of step ${step}`,
            name === 'gradientNorm' ? own : own.filter((each) => each === name),
          );
        unlogged[name] = (unlogged[name] ?? 0) + figures[place]!;
      });
      unlogged.steps++;
    });
  }

  /** The means since it was last called. */
  means(epoch: number, learningRate: number): StepMetrics {
    this.settle();
    const { unlogged, step } = this.state;
    this.state.unlogged = { steps: 0 };
    const means = Object.fromEntries(
      stepFigures(this.settings).map((name) => [name, unlogged[name]! / unlogged.steps]),
    );
    const loss = termsOf(this.settings).reduce(
      (sum, [name, term]) => sum + term.weight(this.settings) * means[name]!,
      0,
    );
    return { type: 'train', step, epoch, loss, ...means, learningRate } as StepMetrics;
  }

  dispose(): void {
    for (const figures of this.pending.splice(0)) figures.dispose();
  }
}
