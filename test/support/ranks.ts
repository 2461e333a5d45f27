import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { pathToFileURL } from 'node:url';
import { onTestFinished } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { cli } from './cli.js';

async function freePort(): Promise<string> {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return String(port);
}

/** A module to load first, which runs `code` in one rank just before it trains `step`, counted from 0. */
export function beforeStep(rank: number, step: number, code: string): string {
  return `{
    const { Stepper } = await import('${pathToFileURL(packageFile('dist/train/stepper.js'))}');
    const { step } = Stepper.prototype;
    Stepper.prototype.step = function (...given) {
      if ((process.env.RANK ?? process.env.SLURM_PROCID) === '${rank}' && given[1] === ${step}) { ${code} }
      return step.apply(this, given);
    };
  }`;
}

/** Runs the built command line as `count` ranks under the real torchrun. */
export async function torchrun(count: number, args: string[], preload = '') {
  const child = spawn(
    packageFile('.cache/python/bin/torchrun'),
    [
      ...['--nproc-per-node', String(count), '--master-addr', '127.0.0.1', '--master-port', await freePort()],
      ...['--no-python', process.execPath, '--import', `data:text/javascript,${encodeURIComponent(preload)}`],
      ...[packageFile('dist/cli/main.js'), ...args],
    ],
    { env: { ...process.env, OMP_NUM_THREADS: '1' }, stdio: ['ignore', 'pipe', 'pipe'] },
  );
  onTestFinished(() => void child.kill());
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'] as const)
    child[name].setEncoding('utf8').on('data', (text: string) => (output[name] += text));
  const [code] = (await once(child, 'close')) as [number | null];
  return { code, ...output };
}

/** Starts a rank for each command, with the variables that srun would set. Nothing stops one when another fails. */
export async function srun(commands: string[][], { preload, env }: Parameters<typeof cli>[1] = {}) {
  const shared = {
    ...{ MASTER_ADDR: '127.0.0.1', MASTER_PORT: await freePort(), OMP_NUM_THREADS: '1' },
    ...{ SLURM_NTASKS: String(commands.length), SLURM_STEP_NUM_TASKS: String(commands.length), ...env },
  };
  return commands.map((args, rank) =>
    cli(args, { preload, env: { ...shared, SLURM_PROCID: String(rank), SLURM_LOCALID: String(rank) } }),
  );
}
