import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import type { TrainOptions } from '../../src/index.js';
import { scratchFolder } from './machine.js';
import { RUNTIME } from './tiny.js';

export const RUNTIME_FLAGS = Object.entries(RUNTIME).flatMap(([name, value]) => [`--${name}`, value]);

interface CliOptions {
  cwd?: string;
  env?: Record<string, string>;
  /** The source of a module to run in the process before the command. */
  preload?: string;
  /** A stream whose reader leaves at once. */
  closed?: 'stdout' | 'stderr';
}

/** Runs the built command line to its end. */
export async function cli(args: string[], { cwd = scratchFolder(), env, preload, closed }: CliOptions = {}) {
  const imports = preload ? ['--import', `data:text/javascript,${encodeURIComponent(preload)}`] : [];
  const child = spawn(process.execPath, [...imports, packageFile('dist/cli/main.js'), ...args], {
    cwd,
    env: { ...process.env, HF_HUB_OFFLINE: '1', ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  onTestFinished(() => void child.kill('SIGKILL'));
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text: string) => (output[name] += text));
  }
  if (closed) child[closed].destroy();
  const [code, signal] = (await once(child, 'close')) as [number | null, string | null];
  return { code, signal, ...output };
}

/** The `train` command for the library's options, but for the runtime. The data must be a file. */
export function trainArguments({ data, encoder, lexicon = [], out, set = {} }: TrainOptions): string[] {
  return [
    ...['train', '--data', data as string, '--encoder', encoder!, '--out', out!],
    ...lexicon.flatMap((file) => ['--lexicon', file]),
    ...Object.entries(set).flatMap(([key, value]) => ['--set', `${key}=${JSON.stringify(value)}`]),
  ];
}

/** One message on standard error, no stack trace, and nothing on standard output. */
export function expectFailure(result: Awaited<ReturnType<typeof cli>>, code: number, message: RegExp): void {
  expect(result.stderr.match(/^error: .*/gm)).toEqual([expect.stringMatching(message)]);
  expect(result.stderr).not.toMatch(/^\s+at /m);
  expect(result).toMatchObject({ code, stdout: '' });
}
