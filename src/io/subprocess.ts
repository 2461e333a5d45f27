import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { SetupError } from '../errors.js';

interface ProgramOptions {
  /** Variables to add to this process's own. */
  env?: NodeJS.ProcessEnv;
  /** Called with each line of standard output. */
  onLine?: (line: string) => void;
  /** In milliseconds. The program is then killed. */
  timeout?: number;
}

interface ProgramResult {
  outcome: 'succeeded' | 'failed' | 'missing';
  stdout: string;
  /** The last lines of both streams, for error messages. */
  tail: string;
}

const TAIL_LINES = 20;

/** Runs a program and its arguments, with no shell. */
export function tryProgram(
  command: string[],
  { env, onLine, timeout }: ProgramOptions = {},
): Promise<ProgramResult> {
  const [program = '', ...args] = command;
  const child = spawn(program, args, {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout,
    killSignal: 'SIGKILL',
  });
  const stdout: string[] = [];
  const both: string[] = [];
  createInterface(child.stderr).on('line', (line) => both.push(line));
  createInterface(child.stdout).on('line', (line) => {
    stdout.push(line);
    both.push(line);
    onLine?.(line);
  });
  return new Promise((settle) => {
    child.once('error', (error) => settle({ outcome: 'missing', stdout: '', tail: error.message }));
    child.once('close', (code, signal) => {
      if (signal) both.push(`${program} was stopped by ${signal}.`);
      const tail = both.slice(-TAIL_LINES).join('\n');
      settle({ outcome: code === 0 ? 'succeeded' : 'failed', stdout: stdout.join('\n'), tail });
    });
  });
}

/** Returns the program's standard output, or throws `failure` with the end of what it printed. */
export async function runProgram(
  command: string[],
  failure: string,
  options?: ProgramOptions,
): Promise<string> {
  const { outcome, stdout, tail } = await tryProgram(command, options);
  if (outcome !== 'succeeded') throw new SetupError(`${failure}\n${tail}`.trimEnd());
  return stdout;
}
