// The contenders of the scoring benchmark, and the two ways of running each.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Runtime } from '../src/backend/runtime.js';
import { packageFile } from '../src/base/paths.js';
import { CHECK_FAILED } from '../src/cli/exit.js';
import { resolveEncoder } from '../src/models/hub/hub.js';
import { readRun } from '../src/run/folder.js';
import { BUNDLE_FILES } from '../src/run/manifest.js';
import { run } from './measure.js';

export interface Setting extends Pick<Runtime, 'device' | 'precision'> {
  run: string;
  /** Ours, if it is not left to `auto`. */
  ownPrecision?: Runtime['precision'];
  /** In place of the one that the run names. */
  encoder?: string;
  /** Rows that judge int8. */
  validation: string;
  python: string;
  scratch: string;
}

type CommandLine = [program: string, ...args: string[]];

export interface Scorer {
  name: string;
  /** Prints predictions when it is also given `--data FILE`. */
  command: CommandLine;
  /** Stays loaded, and times the rows that it is sent. */
  worker: CommandLine;
  /** Of a bundle's graph. */
  bytes?: number;
}

/** The first is ours, and the ratios are its own against the rest. */
export interface Match {
  scorers: Scorer[];
  /** What else a reader of the figures should know. */
  notes: string[];
}

const CLI = packageFile('dist/cli/main.js');

function ours(name: string, model: string, runtime: Record<string, string>): Scorer {
  const flags = Object.entries(runtime).flatMap(([flag, value]) => [`--${flag}`, value]);
  const worker = packageFile('bench/scoring-worker.ts');
  return {
    name: `bert-dca, ${name}`,
    command: [process.execPath, CLI, 'predict', model, ...flags],
    worker: [process.execPath, ...process.execArgv, worker, model, JSON.stringify(runtime)],
  };
}

function peers(engine: string, { python, run }: Setting, flags: string[]): Scorer[] {
  return ['tuned', 'sharing'].map((form) => {
    const command: CommandLine = [
      python,
      packageFile('bench/peer/score.py'),
      '--run',
      run,
      '--form',
      form,
      ...flags,
    ];
    return { name: `${engine}, ${form}`, command, worker: command };
  });
}

async function encoderOf({ run, encoder }: Setting): Promise<string> {
  const { name, revision } = encoder ? { name: encoder, revision: undefined } : readRun(run).record.encoder;
  return (await resolveEncoder(name, { revision })).folder;
}

export async function runMatch(setting: Setting): Promise<Match> {
  const { device, precision } = setting;
  const flags = ['--encoder', await encoderOf(setting), '--device', device, '--precision', precision];
  return {
    scorers: [
      ours('run', setting.run, { backend: 'torch', device, precision: setting.ownPrecision ?? 'auto' }),
      ...peers('PyTorch', setting, flags),
    ],
    notes: setting.ownPrecision ? [] : ['The run takes int8 instead if it passed that check in training.'],
  };
}

function bundle(setting: Setting, precision: string, flags: string[]): Scorer {
  console.error(`Exporting in ${precision}`);
  const out = join(setting.scratch, precision);
  run(process.execPath, [CLI, 'export', setting.run, '--out', out, ...flags]);
  return {
    ...ours(`${precision} bundle`, out, { device: 'cpu' }),
    bytes: statSync(join(out, BUNDLE_FILES.graph)).size,
  };
}

export async function bundleMatch(setting: Setting): Promise<Match> {
  const scorers = [bundle(setting, 'fp32', [])];
  const notes: string[] = [];
  console.error("Exporting PyTorch's graph");
  const [line] = run(setting.python, [
    ...[packageFile('bench/peer/export.py'), '--encoder', await encoderOf(setting)],
    ...['--labels', readRun(setting.run).record.labels.length, '--out', join(setting.scratch, 'peer')],
  ]).slice(-1);
  const { file, isFused, fusedSpeedUp } = JSON.parse(line!) as {
    file: string;
    isFused: boolean;
    fusedSpeedUp: number;
  };
  scorers.push(...peers('ONNX Runtime', setting, ['--onnx', file]));
  notes.push(
    `onnxruntime.transformers' fusions ran PyTorch's export at ${fusedSpeedUp.toFixed(2)}x, and are ${isFused ? 'on' : 'off'}.`,
  );
  try {
    scorers.push(bundle(setting, 'int8', ['--quantize', 'int8', '--validation', setting.validation]));
  } catch (error) {
    // The gate's refusal is a result too, and the others are still worth timing.
    const { status, stderr } = error as { status?: number; stderr: string };
    const hasTooFewTexts = status === 2 && stderr.includes('int8 must be checked on');
    if (status !== CHECK_FAILED && !hasTooFewTexts) throw error;
    notes.push(`int8 was refused: ${stderr.trim().split('\n').at(-1)}`);
  }
  return { scorers, notes };
}

export interface Worker {
  seconds(rows: object[]): Promise<number>;
  /** Waits for it to end, which would otherwise slow whatever is timed next. */
  close(): Promise<unknown>;
}

export function startWorker({ name, worker: [program, ...args] }: Scorer): Worker {
  const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] });
  const ended = once(child, 'close');
  // A worker that has died is reported below.
  child.stdin.on('error', () => {});
  const replies = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  return {
    async seconds(rows) {
      child.stdin.write(`${JSON.stringify(rows)}\n`);
      const reply = await replies.next();
      if (reply.done) throw new Error(`${name} ended without an answer.`);
      return Number(reply.value);
    },
    close: () => (child.stdin.end(), ended),
  };
}
