import * as tf from '@tensorflow/tfjs';
import type { Backend } from '../backend/backend.js';
import { javascriptBackend } from '../backend/javascript.js';
import { ScalarType } from '../backend/torch/aten.js';
import { fusedAttentionKernel } from '../backend/torch/attention.js';
import { probeCapture } from '../train/probe.js';
import { sampleLearner, sampleTargets } from '../train/sample.js';
import { trainStep } from '../train/step.js';
import { OP_CASES, runOpCase } from './op-cases.js';

/** Returns what it measured, or throws what is wrong. */
type Check = () => string | Promise<string>;

/** As a share of the largest expected magnitude. */
const TOLERANCE = { fp32: 1e-4, bf16: 3e-2 };
const TEXT_LENGTHS = [3, 11, 6, 16];
const STEPS = 3;

function compare(actual: Float32Array[], expected: Float32Array[], tolerance: number): string {
  const errors = expected.map((values, index) => {
    const differences = values.map((value, place) => Math.abs(value - actual[index]![place]!));
    return Math.max(...differences) / Math.max(...values.map(Math.abs));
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

/** The two losses and the gradient norm of each step. */
function trainingFigures(backend: Backend): Float32Array[] {
  const learner = sampleLearner(backend, {
    encoder: { dropout: 0 },
    model: { dropout: 0 },
    train: { learningRate: 1e-3 },
  });
  try {
    const passes = [sampleTargets()];
    return Array.from({ length: STEPS }, (_, step) =>
      backend.tidy(() => trainStep(learner, passes, step, 1).dataSync<'float32'>()),
    );
  } finally {
    learner.optimizer.dispose();
    learner.weights.dispose();
  }
}

export function deviceChecks(backend: Backend): Map<string, Check> {
  const reference = javascriptBackend();
  const { runtime } = backend;
  const checks = new Map<string, Check>();
  for (const [name, op] of Object.entries(OP_CASES)) {
    checks.set(name, () =>
      compare(runOpCase(backend, op, TEXT_LENGTHS), runOpCase(reference, op, TEXT_LENGTHS), TOLERANCE.fp32),
    );
  }
  checks.set('dropout', () => checkDropout(backend));
  checks.set(`${STEPS} training steps in ${runtime.precision}`, () =>
    compare(trainingFigures(backend), trainingFigures(reference), TOLERANCE[runtime.precision]),
  );
  if (backend.graphs) {
    const type = runtime.precision === 'bf16' ? ScalarType.bfloat16 : ScalarType.float32;
    checks.set('attention kernel', () => fusedAttentionKernel(runtime.device, type));
    checks.set('CUDA graphs', async () => {
      await probeCapture(runtime, { afresh: true });
      return 'a replayed step matches the uncaptured one';
    });
  }
  return checks;
}
