import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import * as tf from '@tensorflow/tfjs';
import { expect, test } from 'vitest';
import { binding } from '../../src/backend/torch/aten.js';
import { type ProgressEvent, train } from '../../src/index.js';
import { scratchFolder } from '../support/machine.js';
import { BACKEND, RUNTIME, toyRows, writeTinyEncoder } from '../support/tiny.js';

const STEPS = 400;

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc') as () => void;

test('the tensor count and the memory of the process stay flat over hundreds of steps', async () => {
  const tensors = () => [tf.memory().numTensors, BACKEND === 'torch' ? binding.liveTensors() : 0].join();
  const [counts, resident] = [new Set<string>(), [] as number[]];
  function onEvent(event: ProgressEvent) {
    if (event.type !== 'train') return;
    counts.add(tensors());
    collectGarbage();
    // Less V8's own heap, whose size follows its collector's moods; what is alive in it still counts.
    const { rss, heapTotal, heapUsed } = process.memoryUsage();
    resident.push(rss - heapTotal + heapUsed);
  }
  // Wide enough that leaking one activation a step, or one gradient of a matrix, would add over 50 MB.
  const encoder = writeTinyEncoder(scratchFolder(), {
    hidden_size: 64,
    intermediate_size: 1024,
    num_hidden_layers: 1,
  });
  const set = {
    train: { maxSteps: STEPS, batchSize: 12, accumulationSteps: 2, patience: 0, validateEvery: 50 },
    'model.gruSize': 8,
    'data.maxLength': 10,
  };
  const before = tf.memory().numTensors;
  const precision = BACKEND === 'torch' ? 'bf16' : 'fp32';
  const { steps } = await train({
    ...RUNTIME,
    precision,
    data: toyRows(100),
    encoder,
    out: scratchFolder(),
    set,
    onEvent,
  });

  expect(steps).toBe(STEPS);
  expect(counts.size).toBe(1);
  expect(tf.memory().numTensors).toBe(before);
  // The least of each stretch, since the garbage collector's timing moves single readings.
  const least = (from: number, to: number) =>
    Math.min(...resident.slice(from * resident.length, to * resident.length));
  expect(least(0.85, 1) - least(0.35, 0.5)).toBeLessThan(15e6);
});
