import * as tf from '@tensorflow/tfjs';
import type { Graphs, Snapshot } from '../../backend/graphs.js';
import { type BatchShape, fits } from '../../data/batch/shape.js';
import { messageOf, TrainingError } from '../../errors.js';
import { stepFigures } from '../log.js';
import { MOMENTS } from '../optimizer.js';
import { hostStep, runStages, type Stage, stagesOf, type StepPlan, trainStep } from '../step.js';
import { bufferValues, type StepInputs, uploadStep } from '../step-inputs.js';
import type { Trainer } from '../trainer.js';
import type { Bucket, Passes } from './buckets.js';

/** Atomic sums make two runs of a step differ on a GPU, though by far less than a frozen input would. */
const TOLERANCE = 0.02;
const SNAPSHOT_MEASURES = [
  'change in the weights',
  'change in the half-precision weights',
  'change in the first moments',
  'change in the second moments',
  'change in the loss scale',
];

export class SpoiltProcessError extends TrainingError {}

/** Where a bucket's graphs read each step's inputs. */
interface Slot {
  shape: BatchShape;
  buffers: tf.Tensor[];
  inputs: StepInputs;
}

interface Recording extends Slot {
  stages: Stage[];
}

/** The training step, recorded for each bucket. Call its methods inside the backend's `tidy`. */
export class CapturedSteps {
  private readonly recordings: Recording[] = [];
  private readonly staticInputs: tf.Tensor[] = [];

  constructor(
    private readonly trainer: Trainer,
    private readonly graphs: Graphs,
  ) {}

  /** Records and checks each bucket. Whether or not that succeeds, weights and moments end as they began. */
  capture(buckets: Bucket[]): void {
    const { trained, lossScale } = this.trainer.optimizer;
    const parts = [
      trained.map(({ master }) => master),
      trained.flatMap(({ master, working }) => (working === master ? [] : working)),
      ...MOMENTS.map((moment) => trained.map((weight) => weight[moment])),
      lossScale ? [lossScale] : [],
    ];
    const snapshots: Snapshot[] = [];
    const restore = (): void => snapshots.forEach((snapshot) => snapshot.restore());
    try {
      for (const tensors of parts) snapshots.push(this.graphs.snapshot(tensors));
      // All inputs predate all captures, and the largest capture sizes the memory that they share.
      for (const slot of buckets.map((bucket) => this.allocate(bucket)).reverse()) this.record(slot);
      // Only now, since a later capture could spoil an earlier one.
      buckets.forEach(({ examples }, index) =>
        this.check(this.recordings[index]!, examples[1], snapshots, restore),
      );
      restore();
    } catch (error) {
      this.recover(error, restore);
      throw error;
    } finally {
      for (const snapshot of snapshots) snapshot.dispose();
    }
  }

  /** Like `trainStep`. Gives nothing if no bucket holds the batch. */
  step(step: StepPlan): tf.Tensor | undefined {
    const { passes } = step;
    const recording = this.recordings.find(
      ({ shape, inputs }) =>
        passes.length === inputs.passes.length && passes.every((targets) => fits(targets, shape)),
    );
    return recording && this.replay(recording, step);
  }

  dispose(): void {
    this.recordings.length = 0;
    this.graphs.clear();
    tf.dispose(this.staticInputs.splice(0));
  }

  private allocate({ shape, examples }: Bucket): Slot {
    const { buffers, inputs } = uploadStep(
      hostStep(this.trainer, { passes: examples[0], step: 0, rateFactor: 0, shape }),
    );
    const views = [...inputs.passes, inputs.schedule].flatMap((tensors) =>
      Object.values<tf.Tensor>({ ...tensors }),
    );
    this.staticInputs.push(...[...buffers, ...views].map(tf.keep));
    return { shape, buffers, inputs };
  }

  private record(slot: Slot): void {
    const stages = stagesOf(this.trainer, slot.inputs).map((stage) => this.graphs.record(stage));
    this.recordings.unshift({ ...slot, stages });
  }

  private replay({ shape, buffers, stages }: Recording, step: StepPlan): tf.Tensor {
    const values = bufferValues(hostStep(this.trainer, { ...step, shape }));
    buffers.forEach((buffer, index) => this.graphs.overwrite(buffer, values[index]!));
    return runStages(this.trainer, stages, step);
  }

  /** With another batch, step number and rate than were recorded, so that anything frozen by mistake shows. */
  private check(recording: Recording, passes: Passes, snapshots: Snapshot[], restore: () => void): void {
    const step = { passes, step: 6, rateFactor: 0.5, shape: recording.shape };
    const measure = (run: () => tf.Tensor): number[] => {
      restore();
      return [...tf.tidy(() => run().dataSync()), ...snapshots.map((snapshot) => snapshot.distance())];
    };
    const measures = [...stepFigures(this.trainer.lossSettings), ...SNAPSHOT_MEASURES];
    const expected = measure(() => trainStep(this.trainer, step));
    measure(() => this.replay(recording, step)).forEach((actual, index) => {
      if (Math.abs(actual - expected[index]!) <= TOLERANCE * Math.abs(expected[index]!)) return;
      throw new Error(
        `a replayed step's ${measures[index]} was ${actual}, but the uncaptured step's was ${expected[index]}`,
      );
    });
  }

  /** A failed capture can leave CUDA's allocator or generator capturing, so that nothing runs any more. */
  private recover(cause: unknown, restore: () => void): void {
    try {
      this.dispose();
      restore();
      tf.tidy(() => this.trainer.weights.backend.ops.dropout(tf.ones([2]), 0.5).dataSync());
    } catch {
      throw new SpoiltProcessError(
        `Capturing the step failed and left the GPU unusable for this process: ${messageOf(cause)}\n` +
          'Nothing is lost. Run the same command with --resume --set runtime.capture=off.',
      );
    }
  }
}
