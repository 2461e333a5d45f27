import type * as tf from '@tensorflow/tfjs';
import type { Target } from '../data/batch/targets.js';
import { BertDcaError, isOutOfMemory, messageOf, outOfMemory, TrainingError } from '../errors.js';
import { notify, type Observed } from '../events.js';
import { type Batches, byText, intoPasses, intoShares } from './batches.js';
import { type Passes, planBuckets } from './capture/buckets.js';
import { CapturedSteps, SpoiltProcessError } from './capture/capture.js';
import { trainStep } from './step.js';
import type { Trainer } from './trainer.js';

/** Steps whose shapes decide the buckets. A later one that fits none runs uncaptured. */
const PLANNED_STEPS = 1000;

/** Runs each step the quickest way that works: replayed, uncaptured, or uncaptured in smaller passes. */
export class Stepper {
  /** Whether the latest step was. */
  wasReplayed = false;
  private captured?: CapturedSteps;
  private passCount: number;

  constructor(
    private readonly trainer: Trainer,
    private readonly observer: Observed,
  ) {
    this.passCount = trainer.config.train.accumulationSteps;
  }

  /** Records the step as graphs, where the backend has them. */
  capture(batches: Batches, totalSteps: number): void {
    const { backend } = this.trainer.weights;
    const { capture } = this.trainer.config.runtime;
    const { graphs, runtime } = backend;
    if (capture === 'off' || (!graphs && capture === 'auto')) return;
    try {
      if (!graphs) throw new Error(`the ${runtime.backend} backend has no graphs`);
      if ('missing' in graphs) throw new Error(graphs.missing);
      for (const [, { uncapturable }] of this.trainer.lossSettings.ownTerms ?? [])
        if (uncapturable) throw new Error(uncapturable);
      const steps = Array.from({ length: Math.min(totalSteps, PLANNED_STEPS) }, (_, step) =>
        this.passesOf(batches.at(step)),
      ).filter(({ length }) => length > 0);
      const buckets = planBuckets(steps.filter(({ length }) => length === steps[0]!.length));
      const captured = new CapturedSteps(this.trainer, graphs);
      backend.tidy(() => captured.capture(buckets));
      this.captured = captured;
      const kind = runtime.device === 'cuda' ? 'CUDA graphs' : 'rehearsals of CUDA graphs';
      this.notice(
        `Captured the step in ${buckets.length} shapes, as ${kind}, and checked each against the uncaptured step`,
      );
    } catch (error) {
      if (error instanceof SpoiltProcessError) throw error;
      if (capture === 'strict') throw new TrainingError(`The step cannot be captured: ${messageOf(error)}`);
      const cause = isOutOfMemory(error)
        ? 'they do not fit in memory. They may with a higher train.accumulationSteps.'
        : messageOf(error);
      this.notice(`Training without CUDA graphs, which is slower: ${cause}`);
    }
  }

  /** Returns what `trainStep` does. */
  step(batch: Target[], step: number, rateFactor: number): tf.Tensor {
    const { backend } = this.trainer.weights;
    const given = { passes: this.passesOf(batch), step, rateFactor, globalBatch: batch };
    try {
      const replayed = backend.tidy(() => this.captured?.step(given));
      this.wasReplayed = replayed !== undefined;
      return replayed ?? trainStep(this.trainer, given);
    } catch (error) {
      // The optimiser reports its own failure, since a step that has begun to update cannot be tried again.
      if (error instanceof BertDcaError || !isOutOfMemory(error)) throw error;
      if (this.captured) {
        this.dispose();
        this.notice('Out of memory: going on without CUDA graphs, which held some of it');
        return this.step(batch, step, rateFactor);
      }
      const most = this.passesOf(batch, Infinity).length;
      if (this.passCount >= most)
        throw outOfMemory(`with one ${this.keepsTextsWhole ? 'text' : 'entity'} in a pass`);
      this.passCount = Math.min(2 * this.passCount, most);
      this.notice(`Out of memory: from here on, each batch is split into ${this.passCount} passes`);
      return this.step(batch, step, rateFactor);
    }
  }

  dispose(): void {
    this.captured?.dispose();
    this.captured = undefined;
  }

  /** That loss averages over a text's entities, and a user's may compare them, so a cut would change the update. */
  private get keepsTextsWhole(): boolean {
    const { target, ownTerms = [] } = this.trainer.lossSettings;
    return target === 'averaged' || ownTerms.length > 0;
  }

  private passesOf(batch: Target[], count = this.passCount): Passes {
    const { ranks } = this.trainer;
    const own = intoShares(batch, ranks.count)[ranks.index]!;
    return this.keepsTextsWhole
      ? intoPasses(byText(own), count).map((texts) => texts.flat())
      : intoPasses(own, count);
  }

  private notice(message: string): void {
    notify(this.observer.onEvent, message);
  }
}
