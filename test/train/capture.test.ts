// On a CPU the graphs are rehearsed: a replay fails unless it issues exactly the calls that were recorded.
import * as tf from '@tensorflow/tfjs';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import type { Backend } from '../../src/backend/backend.js';
import type { Graphs } from '../../src/backend/graphs.js';
import { binding } from '../../src/backend/torch/aten.js';
import { fits } from '../../src/data/batch/shape.js';
import { train } from '../../src/index.js';
import type { ConfigInput } from '../../src/run/config.js';
import { Batches, intoPasses } from '../../src/train/batches.js';
import { planBuckets } from '../../src/train/capture/buckets.js';
import { sampleTrainer, sampleTargets } from '../../src/train/sample.js';
import { Stepper } from '../../src/train/stepper.js';
import { scratchFolder } from '../support/machine.js';
import { toyRows, writeTinyEncoder } from '../support/tiny.js';
import { DEVICE, expectClose, openKernels } from '../support/trainer.js';

const STEPS = 12;
const NO_DROPOUT = { encoder: { dropout: 0 }, model: { dropout: 0 } };
const batches = new Batches(sampleTargets([5, 19, 8, 12, 23, 6, 4, 9, 30, 7, 11]), 6, 0);

async function trainOn(backend: Backend, config: ConfigInput) {
  const trainer = sampleTrainer(backend, config);
  const notices: string[] = [];
  const stepper = new Stepper(trainer, {
    onEvent: (event) => event.type === 'notice' && notices.push(event.message),
  });
  try {
    stepper.capture(batches, STEPS);
    // Read only at the end, as the loop does, so a replay must not overwrite an earlier one's result.
    const results = Array.from({ length: STEPS }, (_, step) =>
      stepper.step(batches.at(step), step, 1 - step / STEPS),
    );
    const figures = results.flatMap((result) => [...result.dataSync()]);
    tf.dispose(results);
    return { figures, notices };
  } finally {
    [stepper, trainer.optimizer, trainer.weights].forEach((owner) => owner.dispose());
  }
}

describe.each(['fp32', 'bf16', 'fp16'] as const)('in %s', (precision) => {
  test.each([
    [1, 0],
    [2, 0],
    [1, 8],
  ])(
    'captured steps of %i passes, with adapters of rank %i, train as uncaptured ones do, and leak nothing',
    async (accumulationSteps, adapters) => {
      const backend = await openKernels('cuda', precision);
      const config = { ...NO_DROPOUT, encoder: { dropout: 0, adapters }, train: { accumulationSteps } };
      const uncaptured = await trainOn(backend, { ...config, runtime: { capture: 'off' } });
      const live = binding.liveTensors();
      const overwrites = vi.spyOn(backend.graphs as Graphs, 'overwrite');
      const captured = await trainOn(backend, { ...config, runtime: { capture: 'strict' } });

      expect(captured.notices).toEqual([expect.stringMatching(/^Captured the step in \d shapes/)]);
      const buckets = Number(/\d/.exec(captured.notices[0]));
      // Each replay fills two buffers. There is one for each bucket's check, and then one for every step.
      expect(overwrites.mock.calls).toHaveLength(2 * (buckets + STEPS));
      expectClose(captured.figures, uncaptured.figures, 0, precision === 'fp32' ? 1e-4 : 3e-2);
      expect(binding.liveTensors()).toBe(live);
    },
  );
});

test('the whole of train runs captured, with dropout, frozen layers and validation', async () => {
  const set = {
    'runtime.capture': 'strict',
    'encoder.freeze': 1,
    'model.gruSize': 8,
    'train.epochs': 6,
    'train.batchSize': 16,
    'train.headLearningRate': 0.02,
  };
  const losses: number[] = [];
  const result = await train({
    ...{
      backend: 'torch',
      device: DEVICE,
      data: toyRows(60),
      encoder: writeTinyEncoder(scratchFolder()),
      out: scratchFolder(),
      set,
    },
    onEvent: (event) => event.type === 'train' && losses.push(event.crossEntropy),
  });
  expect(result.steps).toBeGreaterThan(20);
  expect(losses.at(-1)).toBeLessThan(0.9 * losses[0]);
});

describe.runIf(DEVICE === 'cpu')('strict mode', () => {
  let calls = 0;
  const FAULTS: [string, (x: tf.Tensor) => tf.Tensor, RegExp][] = [
    ['a host read', (x) => (x.dataSync(), x), /uploaded or read back/],
    [
      'an upload',
      (x) => tf.add(x, tf.tensor(new Float32Array(x.shape[1]!).fill(1, 1))),
      /uploaded or read back/,
    ],
    ['a number that changes', (x) => tf.add(x, 1e-9 * calls++), /was recorded as full.* but is now full/],
  ];

  async function faulty(fault: (x: tf.Tensor) => tf.Tensor): Promise<Backend> {
    const backend = await openKernels('cuda', 'fp32');
    return {
      ...backend,
      ops: {
        ...backend.ops,
        linear: (x, layer, activation) => backend.ops.linear(activation ? fault(x) : x, layer, activation),
      },
    };
  }

  test.each(FAULTS)('fails on %s', async (_, fault, message) => {
    await expect(trainOn(await faulty(fault), { runtime: { capture: 'strict' } })).rejects.toThrow(message);
  });

  test('otherwise a failed capture is announced, and training goes on as if it had not been tried', async () => {
    const backend = await faulty(FAULTS[0][1]);
    const { figures, notices } = await trainOn(backend, {});
    expect(notices).toEqual([expect.stringMatching(/^Training without CUDA graphs.*read back/)]);
    expect(figures).toEqual((await trainOn(backend, { runtime: { capture: 'off' } })).figures);
  });

  test('a graph that ignores its new inputs is not trusted', async () => {
    const backend = await openKernels('cuda', 'fp32');
    const deaf = { ...backend, graphs: { ...(backend.graphs as Graphs), overwrite() {} } };
    expect((await trainOn(deaf, {})).notices).toEqual([
      expect.stringMatching(/^Training without.*a replayed step's/),
    ]);
  });
});

describe('out of memory', () => {
  async function limitedTo(entities: number): Promise<Backend> {
    const backend = await openKernels('cuda', 'fp32');
    const { concat } = backend.ops;
    const spy = vi.spyOn(backend.ops, 'concat').mockImplementation((parts) => {
      if (parts[0].shape[0] > entities) throw new Error('CUDA out of memory. Tried to allocate 20.00 MiB');
      return concat(parts);
    });
    onTestFinished(() => spy.mockRestore());
    return backend;
  }
  const config = { ...NO_DROPOUT, runtime: { capture: 'off' } } as const;

  test('the same batches are trained on in smaller passes', async () => {
    const { figures, notices } = await trainOn(await limitedTo(2), config);
    expect(notices).toEqual([2, 4].map((passes) => expect.stringContaining(`split into ${passes} passes`)));
    expectClose(figures, (await trainOn(await limitedTo(99), config)).figures, 0, 1e-4);
  });

  test('when one entity does not fit, the settings to change are named', async () => {
    await expect(trainOn(await limitedTo(0), config)).rejects.toThrow(
      /Out of memory.*encoder\.freeze.*data\.maxLength/,
    );
  });
});

test('at most eight buckets hold every planned step', () => {
  const lengths = fc.array(fc.integer({ min: 1, max: 90 }), { minLength: 1, maxLength: 12 });
  fc.assert(
    fc.property(
      fc.array(lengths, { minLength: 1, maxLength: 40 }),
      fc.integer({ min: 1, max: 2 }),
      (steps, passCount) => {
        const planned = steps.map((step) => intoPasses(sampleTargets(step), passCount));
        const buckets = planBuckets(planned);
        expect(buckets.length).toBeLessThanOrEqual(8);
        for (const passes of planned)
          expect(buckets.some(({ shape }) => passes.every((pass) => fits(pass, shape)))).toBe(true);
      },
    ),
    { seed: 1, numRuns: 40 },
  );
});

test("a captured step draws its dropout masks anew, and a step's number fixes them", async () => {
  const trainer = sampleTrainer(await openKernels('cuda', 'fp32'), { runtime: { capture: 'strict' } });
  const stepper = new Stepper(trainer, {});
  stepper.capture(batches, 1);
  // At a rate of 0, only the masks differ from step to step.
  const [first, second, again] = [0, 1, 0].map((step) => stepper.step(batches.at(0), step, 0).dataSync()[0]);
  [stepper, trainer].forEach((owner) => owner.dispose());
  expect(stepper.wasReplayed).toBe(true);
  expect(again).toBeCloseTo(first, 5);
  expect(second).not.toBeCloseTo(first, 4);
});
