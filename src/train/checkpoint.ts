import { existsSync } from 'node:fs';
import type * as tf from '@tensorflow/tfjs';
import { InputError, TrainingError } from '../errors.js';
import type { Metrics } from '../evaluate/metrics.js';
import type { LossName } from '../events.js';
import { writeAtomically } from '../io/files.js';
import { claimFiles, clearOwn, ownFiles, removeOwn } from '../io/own-files.js';
import { parameterSpecs } from '../models/bert-dca.js';
import { type NamedTensor, safetensorsBytes, withSafetensors } from '../models/weight-files/safetensors.js';
import type { Weights } from '../models/weights.js';
import { type CheckpointName, type ModelLabelled, type Run, RUN_FILES, runFile } from '../run/folder.js';
import { withMergedWeights } from '../run/stored-weights.js';
import { MOMENTS, type Optimizer } from './optimizer.js';
import type { WeightSource } from './prepare/initial-weights.js';
import type { Trainer } from './trainer.js';

/** With the weights and moments, all that the loop needs to go on as if it had never stopped. */
export interface LoopState {
  step: number;
  /** Steps that were replayed as graphs, if any were. */
  capturedSteps?: number;
  /** The length of metrics.jsonl at this step. */
  metricsBytes: number;
  /** Sums over the steps since the last line of metrics.jsonl. */
  unlogged: { steps: number } & Partial<Record<LossName | 'gradientNorm', number>>;
  timed: { entities: number; seconds: number };
  validatedStep: number;
  bestValidation?: Pick<Metrics, 'macroF1' | 'crossEntropy'>;
  /** Validations since the best. */
  staleValidations: number;
  ended?: 'completed' | 'stoppedEarly';
  /** Only while training on a model's labels, which a first pass does not. */
  modelLabelled?: ModelLabelled;
}

export interface BestState {
  step: number;
  /** Of the calibrated probabilities. */
  validation: Metrics | null;
  /** What chose it. In a checkpoint from before calibration, that is `validation`. */
  uncalibrated?: LoopState['bestValidation'];
  temperature?: number;
  /** Whether it passed the int8 check, so that a CPU scores with it in int8. `validation` is then of that. */
  suitsInt8?: boolean;
}

interface States {
  best: BestState;
  last: LoopState;
}

export function readState<Name extends CheckpointName>(folder: string, name: Name): States[Name] | undefined {
  const file = runFile(folder, name);
  if (!existsSync(file)) return undefined;
  const { state } = withSafetensors(file, ({ metadata }) => metadata);
  if (!state)
    throw new InputError(`${file} has no training state. Put back the file that train wrote, or use --init.`);
  return JSON.parse(state) as States[Name];
}

/** Reading it stops the run if a value is not finite. */
export function named(name: string, tensor: tf.Tensor): NamedTensor {
  function values(): Float32Array {
    const read = tensor.dataSync<'float32'>();
    for (let index = 0; index < read.length; index++) {
      if (!Number.isFinite(read[index])) throw notFinite(`the weight ${name}`);
    }
    return read;
  }
  return { name, shape: tensor.shape, values };
}

/** `suspects` are the user's own terms that may be the cause. */
export function notFinite(what: string, suspects: string[] = []): TrainingError {
  const check = `Check ${suspects.join(' and ')} for the log or root of 0, or a division by it. `;
  return new TrainingError(
    `Training stopped: ${what} is not finite. Any earlier checkpoint is kept. ${suspects.length > 0 ? check : ''}` +
      'Start a new run with a lower train.learningRate or train.headLearningRate, or with adapters, train.adapterLearningRate.',
  );
}

function save(
  folder: string,
  name: CheckpointName,
  weights: Weights,
  state: object & Pick<BestState, 'temperature'>,
  more: NamedTensor[] = [],
): void {
  const tensors = [
    ...weights.all.filter(({ spec }) => !spec.frozen).map(({ spec, master }) => named(spec.name, master)),
    ...more,
  ];
  writeAtomically(runFile(folder, name), safetensorsBytes(tensors, metadataOf(state)));
}

function metadataOf(state: Pick<BestState, 'temperature'>): Record<string, string> {
  const { temperature } = state;
  return {
    state: JSON.stringify(state),
    ...(temperature !== undefined && { temperature: String(temperature) }),
  };
}

/** Gives the best checkpoint other scores. */
export function restateBest(folder: string, state: BestState): void {
  const file = runFile(folder, 'best');
  withSafetensors(file, (stored) => {
    const tensors = [...stored.tensors.values()].map((tensor) => ({
      ...tensor,
      values: () => stored.read(tensor.name, tensor.shape),
    }));
    writeAtomically(file, safetensorsBytes(tensors, metadataOf(state)));
  });
}

/** Before the first checkpoint, which will lack them. */
export function saveFrozen(folder: string, weights: Weights, source: WeightSource): void {
  // Stopped before that, a run starts afresh from files that may have changed since.
  if (existsSync(runFile(folder, 'frozen')) && !existsSync(runFile(folder, 'last')))
    clearOwn(folder, [RUN_FILES.best, RUN_FILES.validation, RUN_FILES.frozen]);
  const specs = weights.all.map(({ spec }) => spec).filter(({ frozen }) => frozen);
  const file = runFile(folder, 'frozen');
  if (specs.length === 0 || ownFiles(folder, [RUN_FILES.frozen]).length > 0) return;
  claimFiles(folder, [RUN_FILES.frozen]);
  source((read) =>
    writeAtomically(file, safetensorsBytes(specs.map((spec) => ({ ...spec, values: () => read(spec)! })))),
  );
}

/** Once a run has ended, each checkpoint becomes a plain model that needs no other file. It can be done twice. */
export function makeCheckpointsWhole({ folder, record }: Run): void {
  if (!existsSync(runFile(folder, 'frozen'))) return;
  for (const file of [runFile(folder, 'best'), runFile(folder, 'last')].filter((each) => existsSync(each))) {
    withMergedWeights(file, (read, { metadata }) => {
      const tensors = parameterSpecs(record.architecture).map((spec) => ({
        ...spec,
        values: () => read(spec),
      }));
      writeAtomically(file, safetensorsBytes(tensors, metadata));
    });
  }
  removeOwn(folder, [RUN_FILES.frozen]);
}

export function saveBest(folder: string, weights: Weights, state: BestState): void {
  save(folder, 'best', weights, state);
}

/** One file holds weights, moments and state, so they can never be from different steps. */
export function saveLast(folder: string, { weights, optimizer }: Trainer, state: LoopState): void {
  // The moments are twice the size of the weights, and of no use once the run has ended.
  save(folder, 'last', weights, state, state.ended ? [] : namedMoments(optimizer));
}

const LOSS_SCALE = 'lossScale';

/** The optimiser's state. */
export function namedMoments({ trained, lossScale }: Optimizer): NamedTensor[] {
  const moments = trained.flatMap((weight) =>
    MOMENTS.map((moment) => named(`${moment}/${weight.spec.name}`, weight[moment])),
  );
  return lossScale ? [...moments, named(LOSS_SCALE, lossScale)] : moments;
}

export function restoreMoments(file: string, optimizer: Optimizer): void {
  withSafetensors(file, (stored) =>
    optimizer.restore(
      (moment, { name, shape }) => stored.read(`${moment}/${name}`, shape),
      stored.has(LOSS_SCALE) ? stored.read(LOSS_SCALE, []) : undefined,
    ),
  );
}
