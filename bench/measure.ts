import { execFileSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { Option } from 'commander';
import type { Precision } from '../src/backend/runtime.js';
import { packageFile } from '../src/base/paths.js';
import type { TrainResult } from '../src/train/finish.js';
import { ourCommand, timeProcess, type Timing } from './process.js';

export interface Workload {
  /** Canonical rows. */
  data: string;
  encoder: string;
  batchSize: number;
  device: 'cpu' | 'cuda';
  /** The peers'. */
  precision: Precision;
  /** Ours, if it is not left to `auto`. */
  ownPrecision?: Precision;
  /** The rank of our adapters, or 0. */
  adapters: number;
  python: string;
  /** A folder for runs that nobody keeps. */
  scratch: string;
}

export interface Measurement {
  entitiesPerSecond: number;
  /** The resident memory of the whole process; for a peer on a GPU, its tensors there. */
  peakMemoryBytes: number;
  /** Of the steps, those that were replayed as CUDA graphs. */
  capturedShare: number;
}

/** The large matrix products at the machine's best measured rate, and AdamW's traffic at its copying rate. */
export interface Floor {
  flopsPerSecond: number;
  bytesPerSecond: number;
  tokensPerStep: number;
  entitiesPerStep: number;
  productSeconds: number;
  optimizerSeconds: number;
}

// Where this is set, a Python peer would compile all that it imports at every start.
delete process.env.PYTHONDONTWRITEBYTECODE;

export const WARMUP_STEPS = 2;

export function pythonOption(): Option {
  return new Option(
    '--python <program>',
    'a Python with the packages of test/reference/requirements.txt',
  ).default(packageFile('.cache/python/bin/python'));
}

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(values.length - 1) >> 1]! + sorted[values.length >> 1]!) / 2;
}

/** The contenders take turns. Each gets its median time, its largest memory and its last output. */
export function race<Name extends string>(
  contenders: Record<Name, (string | number)[]>,
  rounds = 3,
): Record<Name, Timing> {
  const commands = Object.entries<(string | number)[]>(contenders);
  const turns = Array.from({ length: rounds }, () => commands.map(([, command]) => timeProcess(command)));
  const summaries = commands.map(([name], at) => {
    const own = turns.map((turn) => turn[at]!);
    const peakMemoryBytes = Math.max(...own.map((timing) => timing.peakMemoryBytes));
    return [name, { ...own.at(-1)!, seconds: median(own.map(({ seconds }) => seconds)), peakMemoryBytes }];
  });
  return Object.fromEntries(summaries) as Record<Name, Timing>;
}

/** The lines that a program prints. */
export function run(program: string, args: (string | number)[]): string[] {
  const output = execFileSync(program, args.map(String), {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe'],
    maxBuffer: Infinity,
  });
  return output.trim().split('\n');
}

/** The model that the peers implement, whatever the defaults are. */
export const PEER_MODEL = {
  'model.semantic': 'bigru',
  'model.gruSize': 128,
  'model.dictionaryChannel': true,
  'model.distance': false,
  'model.wordsOnly': false,
  'model.entityRow': false,
  'model.entityPass': 'shared',
  'model.tagger': false,
  'loss.target': 'normalized',
  'loss.lambda': 1,
  'train.join': 0,
  'data.maxLength': 512,
  'train.report': false,
};

export function ourSettings(
  { batchSize, adapters }: Workload,
  steps: number,
): Record<string, string | number | boolean> {
  return {
    // With adapters, all else is as a user gets it too, though the peers' model is the cheaper.
    ...(adapters > 0 ? { 'data.maxLength': 512, 'train.report': false } : PEER_MODEL),
    'encoder.adapters': adapters,
    'train.batchSize': batchSize,
    'train.maxSteps': WARMUP_STEPS + steps,
    'data.validationShare': 0,
  };
}

export function measureFloor(workload: Workload, steps: number): Floor {
  const args = [...process.execArgv, packageFile('bench/floor.ts'), JSON.stringify({ workload, steps })];
  return JSON.parse(run(process.execPath, args).at(-1)!) as Floor;
}

/** The command line as a user runs it, with its own figure for the speed. */
export function measureOurs(workload: Workload, backend: string, steps: number, capture = true): Measurement {
  const { data, encoder, device, ownPrecision = 'auto', scratch } = workload;
  const out = join(scratch, 'run');
  // `strict` fails where `auto` would go on uncaptured.
  const mode = capture && device === 'cuda' && backend === 'torch' ? 'strict' : 'off';
  const settings = { ...ourSettings(workload, steps), 'runtime.capture': mode };
  const { stdout, peakMemoryBytes } = timeProcess([
    ...ourCommand('train', '--json'),
    ...['--data', data, '--encoder', encoder, '--out', out, '--backend', backend, '--device', device],
    ...['--precision', backend === 'tensorflow' ? 'fp32' : ownPrecision],
    ...Object.entries(settings).flatMap(([key, value]) => ['--set', `${key}=${value}`]),
  ]);
  rmSync(out, { recursive: true });
  const { entitiesPerSecond, capturedSteps, steps: all } = JSON.parse(stdout) as TrainResult;
  return { entitiesPerSecond: entitiesPerSecond!, peakMemoryBytes, capturedShare: capturedSteps / all };
}

export function measurePeer(
  workload: Workload,
  form: string,
  steps: number,
  ...flags: string[]
): Measurement {
  const { data, encoder, batchSize, device, precision, python } = workload;
  const lines = run(python, [
    ...[packageFile('bench/peer/train.py'), '--form', form, '--data', data, '--encoder', encoder],
    ...['--lexicon', packageFile('assets/lexicon-en.json'), '--batch-size', batchSize, '--device', device],
    ...['--steps', WARMUP_STEPS + steps, '--warmup', WARMUP_STEPS],
    ...['--precision', form === 'default' ? 'fp32' : precision, ...flags],
  ]);
  const { entitiesPerSecond, peakMemoryBytes } = JSON.parse(lines.at(-1)!) as Measurement;
  return { entitiesPerSecond, peakMemoryBytes, capturedShare: Number(flags.includes('--graphs')) };
}
