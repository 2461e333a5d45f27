// The least time that a step could take here. It runs in a process of its own, like the contenders.
import * as tf from '@tensorflow/tfjs';
import { aten, scoped } from '../src/backend/torch/aten.js';
import { handleOf } from '../src/backend/torch/storage.js';
import { passagesOf } from '../src/data/batch/shape.js';
import { parameterSpecs } from '../src/models/bert-dca.js';
import { Batches } from '../src/train/batches.js';
import { givenSettings } from '../src/train/options.js';
import { prepareNew } from '../src/train/prepare/prepare.js';
import { prepareTrainingData } from '../src/train/prepare/training-data.js';
import { type Floor, ourSettings, WARMUP_STEPS, type Workload } from './measure.js';

const { workload, steps } = JSON.parse(process.argv[2]!) as { workload: Workload; steps: number };
const options = { ...workload, backend: 'torch' as const, set: ourSettings(workload, steps) };
const prepared = await prepareNew(workload.scratch, givenSettings(options), options);
const { training } = await prepareTrainingData(prepared, {});

/** The quickest of several turns, in seconds for one call.  */
function quickest(work: () => void, wait: () => void): number {
  const calls = workload.device === 'cuda' ? 50 : 3;
  const turns = Array.from({ length: 10 }, () => {
    wait();
    const started = performance.now();
    for (let call = 0; call < calls; call++) work();
    wait();
    return (performance.now() - started) / 1000 / calls;
  });
  return Math.min(...turns);
}

const wait = (): void => void tf.scalar(0).dataSync();
const filled = (...shape: number[]): tf.Variable =>
  tf.variable(tf.tensor(new Float32Array(tf.util.sizeFromShape(shape)).map(Math.random), shape));

const { ops, tidy, workingCopy } = prepared.backend;
const flopsPerSecond = tidy(() => {
  const [rows, inputs, outputs] = [workload.device === 'cuda' ? 16384 : 1024, 768, 3072];
  const [x, weight] = [workingCopy(filled(rows, inputs)), workingCopy(filled(outputs, inputs))];
  return (2 * rows * inputs * outputs) / quickest(() => ops.linear(x, { weight }).dispose(), wait);
});
const bytesPerSecond = tidy(() => {
  const values = 2 ** 26;
  const [from, to] = [1, 2].map((value) => handleOf(tf.fill([values], value)));
  return (2 * 4 * values) / quickest(() => scoped(() => aten('copy_', to, from)), wait);
});

const batches = new Batches(training, workload.batchSize, 0);
const timed = Array.from({ length: steps }, (_, step) => batches.at(WARMUP_STEPS + step));
const tokens = timed.flatMap(passagesOf).reduce((sum, { ids }) => sum + ids.length, 0);
const entities = timed.flat().length;
let [flopsPerToken, bytesPerStep] = [0, 0];
const { architecture } = prepared.run.record;
for (const { shape, reducible } of parameterSpecs(architecture)) {
  const size = tf.util.sizeFromShape(shape);
  // Forward, and the gradients by input and by weight: three products of two operations for each weight.
  if (reducible && shape.length === 2) flopsPerToken += 6 * size;
  // AdamW reads and writes the weight and two moments. It reads a gradient, in bf16 if it also writes a bf16 copy.
  // Of the word table, it need touch only the step's rows.
  const isWordTable = shape[0] === architecture.encoder.vocabulary;
  bytesPerStep += (2 * 3 * 4 + 4) * (isWordTable ? (shape[1]! * tokens) / steps : size);
}
const floor: Floor = {
  flopsPerSecond,
  bytesPerSecond,
  tokensPerStep: tokens / steps,
  entitiesPerStep: entities / steps,
  productSeconds: (flopsPerToken * tokens) / steps / flopsPerSecond,
  optimizerSeconds: bytesPerStep / bytesPerSecond,
};
console.log(JSON.stringify(floor));
