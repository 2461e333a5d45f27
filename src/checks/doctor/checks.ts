import * as tf from '@tensorflow/tfjs';
import type { Backend } from '../../backend/backend.js';
import { javascriptBackend } from '../../backend/javascript.js';
import { modelInputs, upload } from '../../data/batch/batch.js';
import { captureSample, sampleTrainer, sampleTargets } from '../../train/sample.js';
import { trainStep } from '../../train/step.js';
import {
  frozenCase,
  FULL_SIZE_CASES,
  inWorkingPrecision,
  OP_CASES,
  REAL_LENGTHS,
  runOpCase,
} from './op-cases.js';

/** Returns what it measured, or throws what is wrong. */
type Check = () => string;

/** As a share of the largest expected magnitude. */
const TOLERANCE = { fp32: 1e-4, tf32: 3e-3, fp16: 1e-2, bf16: 3e-2, int8: 3e-2 };
const TEXT_LENGTHS = [3, 11, 6, 16];
const STEPS = 3;

const largest = (values: Float32Array): number => values.reduce((a, b) => Math.max(a, b));

function compare(actual: Float32Array[], expected: Float32Array[], tolerance: number): string {
  const errors = expected.map((values, index) => {
    const differences = values.map((value, place) => Math.abs(value - actual[index]![place]!));
    return largest(differences) / largest(values.map(Math.abs));
  });
  const worst = Math.max(...errors);
  const verdict = `differs from the CPU by ${worst.toExponential(0)}`;
  if (!(worst <= tolerance)) throw new Error(`${verdict}, where ${tolerance.toExponential(0)} is allowed`);
  return verdict;
}

function checkDropout(backend: Backend): string {
  const [rate, size] = [0.25, 40_000];
  const mask = backend.tidy(() => backend.ops.dropout(tf.ones([size]), rate).dataSync<'float32'>());
  const dropped = mask.filter((value) => value === 0).length / size;
  const verdict = `drops ${dropped.toFixed(3)} at a rate of ${rate}`;
  if (Math.abs(dropped - rate) > 0.015) throw new Error(verdict);
  return verdict;
}

/**
 * With every value 1, an output is the sum of the weights that its query kept, and a value's gradient the sum of
 * those kept for its key. The kernel draws the mask again for the gradient, and the totals agree only if it is the same.
 */
function checkAttentionDropout(backend: Backend): string {
  const [rate, width] = [0.25, 64];
  const sum = (values: Float32Array): number => values.reduce((a, b) => a + b);
  const [kept, gradient] = backend
    .tidy(() => {
      const batch = upload(modelInputs(sampleTargets([...REAL_LENGTHS, ...REAL_LENGTHS])));
      const layout = { ...batch, mask: backend.ops.attentionMask(batch.segments) };
      const qkv = inWorkingPrecision(backend, tf.ones([batch.tokenIds.size, 3 * width]));
      // Only the first of each output's numbers counts.
      const first = tf.tensor(new Float32Array(width).fill(1, 0, 1));
      const outputs = (): tf.Tensor => {
        backend.seed(0);
        return tf.sum(tf.mul(backend.ops.attention(qkv, layout, 1, rate), first), 1);
      };
      // Each query counts by how far its output is from 1, which a mask drawn afresh would know nothing of.
      const excess = tf.sub(outputs(), 1);
      return [
        excess,
        tf.split(backend.gradients(() => tf.sum(tf.mul(outputs(), excess)), [qkv])[0]!, 3, 1)[2]!,
      ];
    })
    .map((tensor) => {
      const values = tensor.dataSync<'float32'>();
      tensor.dispose();
      return values;
    }) as [Float32Array, Float32Array];
  const spread = sum(kept.map((excess) => excess ** 2));
  const agreement = (sum(gradient) - sum(kept)) / spread;
  const verdict = `keeps a mean of ${(1 + sum(kept) / kept.length).toFixed(2)}, and the gradient's mask agrees to ${agreement.toFixed(2)}`;
  if (!(Math.abs(sum(kept) / kept.length) < 0.03 && Math.abs(agreement - 1) < 0.1)) throw new Error(verdict);
  return verdict;
}

/** The losses and the gradient norm of each step. */
function trainingFigures(backend: Backend): Float32Array[] {
  const trainer = sampleTrainer(backend, {
    encoder: { dropout: 0 },
    model: { dropout: 0 },
    train: { learningRate: 1e-3 },
  });
  try {
    const passes = [sampleTargets()];
    return Array.from({ length: STEPS }, (_, step) =>
      backend.tidy(() => trainStep(trainer, { passes, step, rateFactor: 1 }).dataSync<'float32'>()),
    );
  } finally {
    trainer.dispose();
  }
}

export function deviceChecks(backend: Backend): Map<string, Check> {
  const reference = javascriptBackend();
  const { runtime } = backend;
  const checks = new Map<string, Check>();
  const tolerance = TOLERANCE[runtime.device === 'cuda' && runtime.precision !== 'fp32' ? 'tf32' : 'fp32'];
  for (const [name, op] of Object.entries(OP_CASES)) {
    const allowed = op.reduced ? TOLERANCE[runtime.precision] : tolerance;
    checks.set(name, () =>
      compare(runOpCase(backend, op, TEXT_LENGTHS), runOpCase(reference, op, TEXT_LENGTHS), allowed),
    );
  }
  for (const [name, op] of Object.entries(FULL_SIZE_CASES)) {
    // The reference would take long over a recurrence of that length.
    const lengths = name === 'biGru' ? [3, 7] : REAL_LENGTHS;
    checks.set(`${name} at full size in ${runtime.precision}`, () =>
      compare(
        runOpCase(backend, op, lengths),
        runOpCase(reference, op, lengths),
        TOLERANCE[runtime.precision],
      ),
    );
  }
  if (backend.packed) {
    const run = (on: Backend): Float32Array[] => runOpCase(on, frozenCase(on), TEXT_LENGTHS);
    checks.set(`frozen matrices in ${runtime.precision}`, () =>
      compare(run(backend), run(reference), TOLERANCE[runtime.precision]),
    );
  }
  checks.set('dropout', () => checkDropout(backend));
  checks.set('dropout in attention', () => checkAttentionDropout(backend));
  checks.set(`${STEPS} training steps in ${runtime.precision}`, () =>
    compare(trainingFigures(backend), trainingFigures(reference), TOLERANCE[runtime.precision]),
  );
  if (backend.graphs) {
    checks.set('CUDA graphs', () => {
      captureSample(backend);
      return 'a replayed step matches the uncaptured one';
    });
  }
  return checks;
}
