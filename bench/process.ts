import { spawnSync } from 'node:child_process';
import { packageFile } from '../src/base/paths.js';
import { median } from './measure.js';

export interface Timing {
  seconds: number;
  peakMemoryBytes: number;
  stdout: string;
}

export const ourCommand = (...args: (string | number)[]): (string | number)[] => [
  process.execPath,
  packageFile('dist/cli/main.js'),
  ...args,
];

/** One whole process, from its start to its end. GNU time gives its peak memory. */
export function timeProcess(command: (string | number)[]): Timing {
  const start = performance.now();
  const { status, stdout, stderr, error } = spawnSync('time', ['-f', '%M', ...command.map(String)], {
    encoding: 'utf8',
    maxBuffer: Infinity,
  });
  const seconds = (performance.now() - start) / 1000;
  if (status !== 0) throw new Error(`${command.join(' ')} failed: ${error?.message ?? stderr}`);
  return { seconds, peakMemoryBytes: Number(stderr.trim().split('\n').at(-1)) * 1024, stdout };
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
