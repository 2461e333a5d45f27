import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageFile } from '../../src/base/paths.js';
import {
  type ExportOptions,
  exportModel,
  type Manifest,
  predict,
  type Row,
  type TrainOptions,
} from '../../src/index.js';
import { scratchFolder } from '../support/machine.js';
import { RUNTIME } from '../support/tiny.js';
import { trainToy } from '../train/toy.js';

export const exportTo = (run: string, options: Partial<ExportOptions> = {}) =>
  exportModel({ run, out: join(scratchFolder(), 'bundle'), backend: RUNTIME.backend, ...options });

export async function toyBundle(training?: TrainOptions, options?: Partial<ExportOptions>) {
  const { run } = await trainToy(training);
  return { run, ...(await exportTo(run, options)) };
}

export const manifestOf = (bundle: string): Manifest =>
  JSON.parse(readFileSync(join(bundle, 'manifest.json'), 'utf8'));

export async function probabilitiesOf(model: string, data: Row[]): Promise<number[]> {
  return (await predict({ ...RUNTIME, model, data })).flatMap(({ probabilities }) =>
    Object.values(probabilities!),
  );
}

/** The JSON lines that a program prints. */
export function linesFrom(program: string, args: string[], env: object = {}) {
  const options = {
    encoding: 'utf8',
    stdio: 'pipe',
    maxBuffer: 2 ** 28,
    env: { ...process.env, ORT_DISABLE_TELEMETRY: '1', ...env },
  } as const;
  return execFileSync(program, args, options)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

export const python = (script: string, ...args: string[]) =>
  linesFrom(packageFile('.cache/python/bin/python'), [packageFile(script), ...args]);
