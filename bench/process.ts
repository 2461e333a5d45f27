import { spawnSync } from 'node:child_process';
import { packageFile } from '../src/base/paths.js';

export interface Timing {
  seconds: number;
  cpuSeconds: number;
  /** Resident, of the process or else of its largest child. */
  peakMemoryBytes: number;
  stdout: string;
}

export const ourCommand = (...args: (string | number)[]): (string | number)[] => [
  process.execPath,
  packageFile('dist/cli/main.js'),
  ...args,
];

/** One whole process, from its start to its end. */
export function timeProcess(command: (string | number)[]): Timing {
  const args = ['-I', '-S', packageFile('bench/usage.py'), ...command.map(String)];
  const { status, stdout, stderr, output, error } = spawnSync('python3', args, {
    encoding: 'utf8',
    stdio: ['ignore', 'pipe', 'pipe', 'pipe'],
    maxBuffer: Infinity,
  });
  if (status !== 0) throw new Error(`${command.join(' ')} failed: ${error?.message ?? stderr}`);
  return { ...(JSON.parse(output[3]!) as Omit<Timing, 'stdout'>), stdout };
}
