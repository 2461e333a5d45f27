import { setImmediate } from 'node:timers/promises';
import type { Target } from '../data/batch/targets.js';
import { computeMetrics, type Metrics, type Outcome, outcomesOf } from '../evaluate/metrics.js';
import type { StepMetrics, ValidationMetrics, Watched } from '../events.js';
import { Batches } from './batches.js';
import { type LoopState, notFinite } from './checkpoint.js';
import { TrainingLog } from './log.js';
import { epochsFor, rateFactor, validationInterval, warmupSteps } from './schedule.js';
import { Stepper } from './stepper.js';
import type { Trainer } from './trainer.js';
import { validationScores } from './validation.js';

/** Where the loop's results go: a run's folder, or a cell of a sweep. */
export interface Store {
  record(entry: StepMetrics | ValidationMetrics): void;
  /** The weights are the best so far, by these uncalibrated validation results. */
  keepBest(metrics: Metrics, outcomes: Outcome[]): void;
  /** Called now and then, and when the loop stops or ends. */
  checkpoint(): void | Promise<void>;
}

export const NO_STORE: Store = { record() {}, keepBest() {}, checkpoint() {} };

interface LoopOptions extends Watched {
  store: Store;
  training: Target[];
  validation: Target[];
}

/** The first steps of a process compile kernels and grow the heap. */
const UNTIMED_STEPS = 2;

export function initialState(): LoopState {
  const timed = { entities: 0, seconds: 0 };
  return {
    step: 0,
    metricsBytes: 0,
    unlogged: { steps: 0 },
    timed,
    validatedStep: 0,
    staleValidations: 0,
  };
}

export function beats(
  result: NonNullable<LoopState['bestValidation']>,
  other?: LoopState['bestValidation'] | null,
): boolean {
  if (!other || result.macroF1 > other.macroF1) return true;
  return result.macroF1 === other.macroF1 && result.crossEntropy < other.crossEntropy;
}

/** Trains from `state`, which it updates, until the run ends or the signal stops it. */
export async function runLoop(trainer: Trainer, state: LoopState, options: LoopOptions): Promise<void> {
  const { store, validation, signal, onEvent } = options;
  const { config, ranks, lossSettings } = trainer;
  const settings = config.train;
  const batches = new Batches(options.training, settings.batchSize, settings.seed, config);
  const epochs = settings.epochs ?? epochsFor(options.training.length);
  const totalSteps = settings.maxSteps ?? epochs * batches.stepsPerEpoch;
  const validateEvery = validationInterval(settings, validation.length, batches.stepsPerEpoch, totalSteps);
  const log = new TrainingLog(state, lossSettings);
  const stepper = new Stepper(trainer, options);
  const peakRate = trainer.weights.tuning.adapterRank ? settings.adapterLearningRate : settings.learningRate;
  const firstStep = state.step;
  let savedAt = performance.now();
  let timedUntil = savedAt;
  let detail: string | undefined;

  const epoch = (): number => state.step / batches.stepsPerEpoch;
  const isDue = (interval: number): boolean => state.step % interval === 0 || state.step === totalSteps;
  const validationIsDue = (): boolean =>
    validation.length > 0 && state.validatedStep < state.step && isDue(validateEvery);
  const report = (): void =>
    onEvent?.({
      type: 'progress',
      task: 'Training',
      done: state.step,
      total: totalSteps,
      unit: 'steps',
      detail,
    });

  function record(entry: StepMetrics | ValidationMetrics): void {
    store.record(entry);
    onEvent?.(entry);
  }

  /** A GPU works between the host's steps too, so only validating and saving are left out. */
  function countTime(entities: number): void {
    const now = performance.now();
    state.timed.entities += entities;
    state.timed.seconds += (now - timedUntil) / 1000;
    timedUntil = now;
  }

  function step(): void {
    const batch = batches.at(state.step);
    const factor = rateFactor(state.step, totalSteps, settings);
    log.add(stepper.step(batch, state.step, factor));
    state.step++;
    if (stepper.wasReplayed) state.capturedSteps = (state.capturedSteps ?? 0) + 1;
    if (isDue(settings.logEvery) || validationIsDue()) {
      const means = log.means(epoch(), factor * peakRate);
      record(means);
      detail = `loss ${means.loss.toFixed(3)}`;
    }
    if (state.step - firstStep <= UNTIMED_STEPS) {
      log.settle();
      timedUntil = performance.now();
    } else countTime(batch.length);
    report();
  }

  async function validate(): Promise<void> {
    const { labels } = lossSettings;
    const scores = await validationScores(trainer, validation, signal);
    if (!scores) return;
    const outcomes = outcomesOf(labels, validation, scores);
    const metrics = computeMetrics(labels, outcomes);
    const { accuracy, macroF1, crossEntropy } = metrics;
    if (!Number.isFinite(crossEntropy)) throw notFinite(`the validation loss at step ${state.step}`);
    const best = beats(metrics, state.bestValidation);
    if (best) state.bestValidation = { macroF1, crossEntropy };
    // A young model often gives one label to everything for a while; that is no reason to stop.
    const warm = state.step > warmupSteps(totalSteps, settings);
    state.staleValidations = best || !warm ? 0 : state.staleValidations + 1;
    state.validatedStep = state.step;
    if (best) store.keepBest(metrics, outcomes);
    record({ type: 'validation', step: state.step, epoch: epoch(), accuracy, macroF1, crossEntropy, best });
    timedUntil = performance.now();
  }

  async function checkpoint(): Promise<void> {
    log.settle();
    // A GPU whose all-reduce was cut short has gone on with what it had.
    ranks.check();
    await store.checkpoint();
    timedUntil = savedAt = performance.now();
  }

  try {
    stepper.capture(batches, totalSteps);
    report();
    // Ranks must stop before the same step, whichever of them had the signal.
    while (!state.ended && !ranks.any(signal?.aborted ?? false)) {
      if (validationIsDue()) await validate();
      else if (state.step === totalSteps) state.ended = 'completed';
      else if (settings.patience > 0 && state.staleValidations >= settings.patience)
        state.ended = 'stoppedEarly';
      else {
        const saveIsDue = performance.now() - savedAt >= settings.checkpointSeconds * 1000;
        if (saveIsDue && state.step > firstStep) await checkpoint();
        step();
      }
      // Signal handlers run only here.
      await setImmediate();
    }
    await checkpoint();
  } finally {
    stepper.dispose();
    log.dispose();
  }
}
