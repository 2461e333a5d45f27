// Times training against the PyTorch peers, in turns on one machine, and prints the ratios: `npm run bench`.
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { openBackend } from '../src/backend/open.js';
import { DEVICES, PRECISIONS } from '../src/backend/runtime.js';
import { packageFile } from '../src/base/paths.js';
import { runCommand } from '../src/cli/exit.js';
import { table } from '../src/cli/format.js';
import { wholeNumber } from '../src/cli/options.js';
import { splitData } from '../src/data/split.js';
import { messageOf } from '../src/errors.js';
import { resolveEncoder } from '../src/models/hub/hub.js';
import {
  type Floor,
  measureFloor,
  type Measurement,
  measureOurs,
  measurePeer,
  median,
  pythonOption,
  type Workload,
} from './measure.js';

/**
 * Timed steps. Our batches are random, so it takes about an epoch for their mean size to be the file's; the peers
 * choose batches that have that mean. On a GPU, fewer steps would be over too soon to time.
 */
const STEPS = {
  cpu: { ours: 45, peer: 12, slow: 3 },
  cuda: { ours: 600, peer: 100, slow: 50 },
};

const ADAPTER_RANK = 16;

function stepsFor({ device }: Workload, kind: keyof typeof STEPS.cpu): number {
  return options.steps ?? STEPS[device][kind];
}

type Contender = (workload: Workload) => Measurement;

const ours =
  (adapters: number, capture: boolean): Contender =>
  (workload) =>
    measureOurs({ ...workload, adapters }, 'torch', stepsFor(workload, capture ? 'ours' : 'peer'), capture);
const peer =
  (form: string, ...flags: string[]): Contender =>
  (workload) =>
    measurePeer(workload, form, stepsFor(workload, form === 'default' ? 'slow' : 'peer'), ...flags);

/** These two always run, and the ratios are theirs. */
const OURS: Record<string, Contender> = {
  'bert-dca, full': ours(0, true),
  'bert-dca, adapters': ours(ADAPTER_RANK, true),
};

const WITH_ADAPTERS = ['--adapters', `${ADAPTER_RANK}`];
const OTHERS: Record<string, Contender> = {
  tuned: peer('tuned'),
  sharing: peer('sharing'),
  adapters: peer('sharing', ...WITH_ADAPTERS),
  compiled: peer('sharing', '--compile'),
  graphed: peer('sharing', '--compile', '--graphs'),
  'graphed-adapters': peer('sharing', '--compile', '--graphs', ...WITH_ADAPTERS),
  default: peer('default'),
  uncaptured: ours(0, false),
  'uncaptured-adapters': ours(ADAPTER_RANK, false),
  tensorflow: (workload) => measureOurs(workload, 'tensorflow', stepsFor(workload, 'peer')),
};

/** These take minutes, so they get one turn. */
const SLOW = ['default', 'tensorflow', 'compiled'];

const program = new Command('npm run bench --')
  .option(
    '--data <file>',
    'labelled rows; the training part of their default split is used',
    packageFile('assets/demo-en.jsonl'),
  )
  .option('--encoder <name|dir>', 'the encoder', 'google-bert/bert-base-uncased')
  .option('--batch-size <number>', 'labelled entities a step', wholeNumber, 32)
  .option('--steps <number>', 'timed steps for each, in place of numbers that suit the device', wholeNumber)
  .option('--rounds <number>', 'turns that each takes; the median counts', wholeNumber, 3)
  .addOption(
    new Option('--against <names...>', 'what to compare our full fine-tuning and our adapters with')
      .choices(Object.keys(OTHERS))
      .default(['tuned', 'sharing', 'adapters']),
  )
  .addOption(new Option('--device <device>').choices(DEVICES))
  .addOption(new Option('--precision <precision>').choices(PRECISIONS.filter((name) => name !== 'int8')))
  .addOption(pythonOption())
  .parse();
const options = program.opts<Workload & { rounds: number; steps?: number; against: string[] }>();

function describeFloor(floor: Floor, entitiesPerSecond: number): string {
  const ms = (seconds: number): string => `${(1000 * seconds).toFixed(1)} ms`;
  return (
    `Our full step of ${floor.tokensPerStep.toFixed(0)} tokens takes ${ms(floor.entitiesPerStep / entitiesPerSecond)}. ` +
    `Its floor is ${ms(floor.productSeconds + floor.optimizerSeconds)}: ` +
    `${ms(floor.productSeconds)} of products at ${(floor.flopsPerSecond / 1e9).toFixed(0)} GFLOP/s ` +
    `and ${ms(floor.optimizerSeconds)} of AdamW at ${(floor.bytesPerSecond / 1e9).toFixed(0)} GB/s.`
  );
}

await runCommand(async () => {
  const scratch = mkdtempSync(join(tmpdir(), 'bert-dca-bench-'));
  try {
    const { device, precision, detail } = (await openBackend({ ...options, backend: 'torch' })).runtime;
    const data = (await splitData({ data: options.data, out: scratch })).files.train;
    const encoder = (await resolveEncoder(options.encoder)).folder;
    const workload: Workload = {
      ...options,
      data,
      encoder,
      device,
      precision,
      ownPrecision: options.precision,
      adapters: 0,
      scratch,
    };

    const results = new Map(
      [...Object.keys(OURS), ...options.against].map((name) => [name, [] as Measurement[]]),
    );
    for (let round = 1; round <= options.rounds; round++) {
      for (const [name, measurements] of results) {
        if (round > 1 && SLOW.includes(name)) continue;
        try {
          measurements.push((OURS[name] ?? OTHERS[name]!)(workload));
          console.error(
            `Round ${round}, ${name}: ${measurements.at(-1)!.entitiesPerSecond.toFixed(1)} entities a second`,
          );
        } catch (error) {
          // The others' figures are still worth having.
          console.error(`${name} failed: ${messageOf(error)}`);
          process.exitCode = 1;
          results.delete(name);
        }
      }
    }

    const speeds = (name: string): number[] =>
      (results.get(name) ?? []).map(({ entitiesPerSecond }) => entitiesPerSecond);
    const rows = [...results].map(([name, measurements]) => [
      name,
      median(speeds(name)).toFixed(1),
      [Math.min, Math.max].map((pick) => pick(...speeds(name)).toFixed(1)).join(' to '),
      (Math.max(...measurements.map(({ peakMemoryBytes }) => peakMemoryBytes)) / 1e9).toFixed(2),
      `${(100 * Math.min(...measurements.map(({ capturedShare }) => capturedShare))).toFixed(0)}%`,
      ...Object.keys(OURS).map((own) => `${(median(speeds(own)) / median(speeds(name))).toFixed(2)}x`),
    ]);
    console.log(
      `${options.encoder}, ${options.batchSize} entities a step, ${device}, ${precision} (${detail}, ${cpus()[0]?.model})\n`,
    );
    console.log(
      table([
        ['', 'entities/s', 'range', 'peak GB', 'steps captured', 'ratio of full', 'of adapters'],
        ...rows,
      ]),
    );
    console.log(
      `\n${describeFloor(measureFloor(workload, stepsFor(workload, 'ours')), median(speeds('bert-dca, full')))}`,
    );
  } finally {
    rmSync(scratch, { recursive: true });
  }
});
