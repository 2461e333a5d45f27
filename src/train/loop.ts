import { setImmediate } from 'node:timers/promises';
import type { Target } from '../data/targets.js';
import type { Observed } from '../events.js';

import { computeMetrics, outcomesOf } from '../infer/metrics.js';
import { scoreTargets } from '../infer/score.js';
import { Batches } from './batches.js';
import { type LoopState, notFinite, readState, saveBest, saveLast } from './checkpoint.js';
import { nothingUnlogged, TrainingLog } from './log.js';
import { rateFactor, warmupSteps } from './schedule.js';
import type { Learner } from './step.js';
import { Stepper } from './stepper.js';

export interface LoopOptions extends Observed {
  folder: string;
  training: Target[];
  validation: Target[];
  signal?: AbortSignal;
}

/** The first steps of a process compile kernels and grow the heap. */
const UNTIMED_STEPS = 2;

export function initialState(): LoopState {
  const timed = { entities: 0, seconds: 0 };
  return {
    step: 0,
    metricsBytes: 0,
    unlogged: nothingUnlogged(),
    timed,
    validatedStep: 0,
    staleValidations: 0,
  };
}

function beats(
  result: NonNullable<LoopState['bestValidation']>,
  other?: LoopState['bestValidation'] | null,
): boolean {
  if (!other || result.macroF1 > other.macroF1) return true;
  return result.macroF1 === other.macroF1 && result.crossEntropy < other.crossEntropy;
}

/** Trains from `state`, which it updates, until the run ends or the signal stops it. */
export async function runLoop(learner: Learner, state: LoopState, options: LoopOptions): Promise<void> {
  const { folder, validation, signal, onEvent } = options;
  const { train: settings, loss } = learner.config;
  const batches = new Batches(options.training, settings.batchSize, settings.seed);
  const totalSteps = settings.maxSteps ?? settings.epochs * batches.stepsPerEpoch;
  const log = new TrainingLog(folder, state, options);
  const stepper = new Stepper(learner, options);
  const firstStep = state.step;
  let savedAt = performance.now();
  let detail: string | undefined;

  const epoch = (): number => state.step / batches.stepsPerEpoch;
  const isDue = (interval: number): boolean => state.step % interval === 0 || state.step === totalSteps;
  const validationIsDue = (): boolean =>
    validation.length > 0 &&
    state.validatedStep < state.step &&
    isDue(settings.validateEvery ?? batches.stepsPerEpoch);
  const report = (): void =>
    onEvent?.({
      type: 'progress',
      task: 'Training',
      done: state.step,
      total: totalSteps,
      unit: 'steps',
      detail,
    });

  function step(): void {
    const started = performance.now();
    const batch = batches.at(state.step);
    const factor = rateFactor(state.step, totalSteps, settings);
    log.add(stepper.step(batch, state.step, factor));
    state.step++;
    if (isDue(settings.logEvery) || validationIsDue()) {
      detail = `loss ${log.logSteps(epoch(), factor * settings.learningRate, loss.lambda).toFixed(3)}`;
    }
    if (state.step - firstStep <= UNTIMED_STEPS) log.settle();
    else {
      state.timed.entities += batch.length;
      state.timed.seconds += (performance.now() - started) / 1000;
    }
    report();
  }

  async function validate(): Promise<void> {
    const { labels } = learner.lossSettings;
    const scores = await scoreTargets(learner.weights, validation, { signal });
    const metrics = computeMetrics(labels, outcomesOf(labels, validation, scores));
    const { accuracy, macroF1, crossEntropy } = metrics;
    if (!Number.isFinite(crossEntropy)) throw notFinite(`the validation loss at step ${state.step}`);
    const best = beats(metrics, state.bestValidation);
    if (best) state.bestValidation = { macroF1, crossEntropy };
    // A young model often gives one label to everything for a while; that is no reason to stop.
    const warm = state.step > warmupSteps(totalSteps, settings);
    state.staleValidations = best || !warm ? 0 : state.staleValidations + 1;
    state.validatedStep = state.step;
    // After a crash the file can be ahead of `state`, so it is the file's own score that must be beaten.
    if (beats(metrics, readState(folder, 'best')?.validation)) {
      saveBest(folder, learner.weights, { step: state.step, validation: metrics });
    }
    log.write({
      type: 'validation',
      step: state.step,
      epoch: epoch(),
      accuracy,
      macroF1,
      crossEntropy,
      best,
    });
  }

  function checkpoint(): void {
    log.settle();
    saveLast(folder, learner, state);
    savedAt = performance.now();
  }

  try {
    await stepper.capture(batches, totalSteps);
    report();
    while (!state.ended && !signal?.aborted) {
      if (validationIsDue()) {
        await validate().catch((error: unknown) => {
          if (error !== signal?.reason) throw error;
        });
      } else if (state.step === totalSteps) state.ended = 'completed';
      else if (settings.patience > 0 && state.staleValidations >= settings.patience)
        state.ended = 'stoppedEarly';
      else {
        const saveIsDue = performance.now() - savedAt >= settings.checkpointSeconds * 1000;
        if (saveIsDue && state.step > firstStep) checkpoint();
        step();
      }
      // Signal handlers run only here.
      await setImmediate();
    }
    if (state.ended && validation.length === 0)
      saveBest(folder, learner.weights, { step: state.step, validation: null });
    checkpoint();
  } finally {
    stepper.dispose();
    log.dispose();
  }
}
