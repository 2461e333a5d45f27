import type * as tf from '@tensorflow/tfjs';
import type { Target } from '../data/batch/targets.js';
import { BertDcaError, isOutOfMemory, messageOf, outOfMemory, TrainingError } from '../errors.js';
import { notify, type Observed } from '../events.js';
import { type Batches, byText, intoPasses, intoShares } from './batches.js';
import { type Passes, planBuckets } from './capture/buckets.js';
import { CapturedSteps, SpoiltProcessError } from './capture/capture.js';
import { type Learner, trainStep } from './step.js';

/** Steps whose shapes decide the buckets. A later one that fits none runs uncaptured. */
const PLANNED_STEPS = 1000;

/** Runs each step the quickest way that works: replayed, uncaptured, or uncaptured in smaller passes. */
export class Stepper {
  /** Whether the latest step was. */
  wasReplayed = false;
  private captured?: CapturedSteps;
  private passCount: number;

  constructor(
    private readonly learner: Learner,
    private readonly observer: Observed,
  ) {
    this.passCount = learner.config.train.accumulationSteps;
  }

  /** Records the step as graphs, where the backend has them. */
  capture(batches: Batches, totalSteps: number): void {
    const { backend } = this.learner.weights;
    const { capture } = this.learner.config.runtime;
    const { graphs, runtime } = backend;
    if (capture === 'off' || (!graphs && capture === 'auto')) return;
    try {
      if (!graphs) throw new Error(`the ${runtime.backend} backend has no graphs`);
      if ('missing' in graphs) throw new Error(graphs.missing);
      const steps = Array.from({ length: Math.min(totalSteps, PLANNED_STEPS) }, (_, step) =>
        this.passesOf(batches.at(step)),
      ).filter(({ length }) => length > 0);
      const buckets = planBuckets(steps.filter(({ length }) => length === steps[0]!.length));
      const captured = new CapturedSteps(this.learner, graphs);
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

  /** Returns [cross-entropy, dictionary loss, gradient norm], still on the device. */
  step(batch: Target[], step: number, rateFactor: number): tf.Tensor {
    const { backend } = this.learner.weights;
    const passes = this.passesOf(batch);
    try {
      const replayed = backend.tidy(() => this.captured?.step(passes, step, rateFactor, batch));
      this.wasReplayed = replayed !== undefined;
      return replayed ?? trainStep(this.learner, passes, step, rateFactor, undefined, batch);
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

  /** That loss averages over a text's entities, so a cut between them would change the update. */
  private get keepsTextsWhole(): boolean {
    return this.learner.lossSettings.target === 'averaged';
  }

  private passesOf(batch: Target[], count = this.passCount): Passes {
    const group = this.learner.exchange?.group;
    const own = group ? intoShares(batch, group.count)[group.index]! : batch;
    return this.keepsTextsWhole
      ? intoPasses(byText(own), count).map((texts) => texts.flat())
      : intoPasses(own, count);
  }

  private notice(message: string): void {
    notify(this.observer.onEvent, message);
  }
}
