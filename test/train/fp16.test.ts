// Loss scaling, with a GPU's kernels.
import * as tf from '@tensorflow/tfjs';
import { expect, onTestFinished, test } from 'vitest';
import type { Precision } from '../../src/backend/runtime.js';
import { Batches } from '../../src/train/batches.js';
import { sampleTrainer, sampleTargets } from '../../src/train/sample.js';
import { Stepper } from '../../src/train/stepper.js';
import { expectClose, openKernels } from '../support/trainer.js';

const batches = new Batches(sampleTargets(), 12, 0);

async function start(
  precision: Precision,
  { lossScale, clipNorm = 1 }: { lossScale?: number; clipNorm?: number } = {},
) {
  const backend = await openKernels('cuda', precision);
  const trainer = sampleTrainer(backend, {
    encoder: { dropout: 0 },
    model: { dropout: 0 },
    train: { learningRate: 1e-3, clipNorm },
    runtime: { capture: 'strict' },
  });
  const { optimizer, weights } = trainer;
  if (lossScale) backend.tidy(() => optimizer.lossScale!.assign(tf.scalar(lossScale)));
  const stepper = new Stepper(trainer, {});
  onTestFinished(() => [stepper, optimizer, weights].forEach((owner) => owner.dispose()));
  stepper.capture(batches, 1);
  return {
    step: (number: number) => backend.tidy(() => [...stepper.step(batches.at(0), number, 1).dataSync()]),
    scale: () => optimizer.lossScale!.dataSync()[0],
    state: () =>
      optimizer.trained.flatMap(({ master, firstMoment }) => [master.dataSync(), firstMoment.dataSync()]),
    trainer,
  };
}

test.each([0, 0.5])(
  'with a clipping norm of %f, losses, norms and moments follow those of fp32',
  async (clipNorm) => {
    const [half, full] = [await start('fp16', { clipNorm }), await start('fp32', { clipNorm })];
    for (let step = 0; step < 6; step++) expectClose(half.step(step), full.step(step), 0, 1e-2);
    // The output bias's first moment. Adam's update would hide a gradient that was left scaled.
    expectClose(half.state().at(-1)!, full.state().at(-1)!, 0, 3e-2);
    expect(half.scale()).toBeCloseTo(4096 * 2 ** (6 / 1000), 1);
  },
);

test('a step that overflows changes nothing but the scale, which halves until training goes on', async () => {
  const run = await start('fp16', { lossScale: 2 ** 30 });
  const before = run.state();
  const [crossEntropy, , , norm] = run.step(0);
  expect([Number.isFinite(crossEntropy), norm, run.scale()]).toEqual([true, 0, 2 ** 29]);
  expect(run.state()).toEqual(before);

  const norms = Array.from({ length: 20 }, (_, step) => run.step(1 + step).at(-1)!);
  expectClose([norms.find((value) => value > 0)!], [(await start('fp32')).step(0).at(-1)!], 0, 1e-2);
  expect(run.state()).not.toEqual(before);
});

test('a gradient that is not finite even unscaled is reported, so that the run stops', async () => {
  const { trainer, step } = await start('fp16', { lossScale: 1 });
  trainer.lossSettings.classWeights[0] = NaN;
  expect(step(0).at(-1)!).toBeNaN();
});
