// What one training step asks of a GPU: the launches and uploads that a rehearsal counts, and on a GPU, its kernels.
import { writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { Command, Option } from 'commander';
import { DEVICES, PRECISIONS } from '../src/backend/runtime.js';
import type { CudaBinding, KernelRun } from '../src/backend/torch/graphs.js';
import { cudaBinding } from '../src/backend/torch/load.js';
import { groupBy } from '../src/base/group-by.js';
import { packageFile } from '../src/base/paths.js';
import { runCommand } from '../src/cli/exit.js';
import { table } from '../src/cli/format.js';
import { wholeNumber } from '../src/cli/options.js';
import { Batches } from '../src/train/batches.js';
import { givenSettings } from '../src/train/options.js';
import { prepareNew } from '../src/train/prepare/prepare.js';
import { prepareTrainingData } from '../src/train/prepare/training-data.js';
import { hostStep, stagesOf } from '../src/train/step.js';
import { uploadStep } from '../src/train/step-inputs.js';
import { Stepper } from '../src/train/stepper.js';
import { createTrainer } from '../src/train/trainer.js';
import { PEER_MODEL, type Workload } from './measure.js';
import { countCalls } from './count-calls.js';

const STEPS = 40;
const SLOWEST = 15;

const options = new Command('npx tsx bench/kernels.ts')
  .option('--data <file>', 'labelled rows', packageFile('assets/demo-en.jsonl'))
  .option('--encoder <name|dir>', 'the encoder', 'google-bert/bert-base-uncased')
  .option('--batch-size <number>', 'labelled entities a step', wholeNumber, 32)
  .addOption(new Option('--device <device>').choices(DEVICES))
  .addOption(new Option('--precision <precision>').choices(PRECISIONS).default('bf16'))
  .option('--adapters <rank>', 'train adapters of this rank', wholeNumber, 0)
  .option('--timeline <file>', "on a GPU, where to write one step's kernels in order")
  .parse()
  .opts<
    Pick<Workload, 'data' | 'encoder' | 'batchSize' | 'device' | 'precision'> & {
      adapters: number;
      timeline?: string;
    }
  >();

const microseconds = (nanoseconds: number): string => (nanoseconds / 1000).toFixed(1);
const busy = (runs: KernelRun[]): number => runs.reduce((sum, { duration }) => sum + duration, 0);

function describeKernels(runs: KernelRun[]): string {
  const kinds = [
    ...groupBy(runs, ({ name }) => name.replaceAll(/at::native::|void |\(anonymous namespace\)::/g, '')),
  ];
  const rows = kinds
    .sort(([, a], [, b]) => busy(b) - busy(a))
    .slice(0, SLOWEST)
    .map(([name, alike]) => [
      name.slice(0, 100),
      (alike.length / STEPS).toFixed(1),
      microseconds(busy(alike) / STEPS),
    ]);
  return [
    `The GPU runs ${(runs.length / STEPS).toFixed(0)} kernels and copies a step. ` +
      `They add up to ${microseconds(busy(runs) / STEPS)} µs. The slowest:`,
    table([['kernel', 'a step', 'µs a step'], ...rows]),
  ].join('\n');
}

await runCommand(async () => {
  const { data, encoder, device, precision, batchSize } = options;
  const set = {
    ...PEER_MODEL,
    'train.batchSize': batchSize,
    'encoder.adapters': options.adapters,
    'runtime.capture': 'strict',
  };
  const given = givenSettings({ data, encoder, device, precision, backend: 'torch', set });
  const prepared = await prepareNew(tmpdir(), given, {});
  const { backend } = prepared;
  const { training, lossSettings } = await prepareTrainingData(prepared, {});
  const trainer = createTrainer({
    ...prepared,
    architecture: prepared.run.record.architecture,
    lossSettings,
  });
  const batches = new Batches(training, batchSize, 0);

  backend.tidy(() => {
    const host = hostStep(trainer, { passes: [batches.at(0)], step: 0, rateFactor: 1 });
    const { uploads, result } = countCalls(() => uploadStep(host));
    const { launches } = countCalls(stagesOf(trainer, result.inputs)[0]!);
    console.log(`A step makes ${launches} calls that launch kernels, and ${uploads} uploads.`);
  });
  if (backend.runtime.device === 'cpu') return;

  const cuda = cudaBinding() as CudaBinding;
  const stepper = new Stepper(trainer, {});
  const started = performance.now();
  stepper.capture(batches, 1000);
  console.log(`Capturing takes ${((performance.now() - started) / 1000).toFixed(1)} s.`);
  function train(steps: number): { host: number; all: number } {
    const start = performance.now();
    const results = Array.from({ length: steps }, (_, step) => stepper.step(batches.at(step), step, 1));
    const host = (performance.now() - start) / steps;
    results.at(-1)!.dataSync();
    return { host, all: (performance.now() - start) / steps };
  }
  train(2);
  const { host } = train(4);
  console.log(
    `A captured step takes ${train(STEPS).all.toFixed(2)} ms, and keeps the host for ${host.toFixed(2)} ms.`,
  );
  console.log(`It has reserved ${(cuda.peakMemory() / 1e9).toFixed(2)} GB of the GPU's memory at most.`);
  console.log(describeKernels(cuda.profile(() => train(STEPS))));
  if (!options.timeline) return;
  const runs = cuda.profile(() => train(1)).sort((a, b) => a.start - b.start);
  const lines = runs.map(({ name, start, duration }) =>
    [microseconds(start - runs[0]!.start), microseconds(duration), name].join('\t'),
  );
  writeFileSync(options.timeline, `${lines.join('\n')}\n`);
});
