// The archive's one command, which run.sh starts.
import { mkdirSync, mkdtempSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Command, Option } from 'commander';
import { type Device, DEVICES } from '../../src/backend/runtime.js';
import { findInstalledTorch } from '../../src/backend/torch/setup/locate.js';
import { packageFile } from '../../src/base/paths.js';
import { runCommand } from '../../src/cli/exit.js';
import { table } from '../../src/cli/format.js';
import { InputError, messageOf, SetupError } from '../../src/errors.js';
import { runProgram } from '../../src/io/subprocess.js';
import { CACHE, REVISION } from './layout.js';
import { planStages, TOTAL_SECONDS } from './plan.js';
import { runStages } from './stages.js';

function makeOutFolder(out: string): void {
  try {
    mkdirSync(out, { recursive: true });
  } catch (error) {
    throw new InputError(`--out cannot be used: ${messageOf(error)}`);
  }
}

interface Options {
  out: string;
  device: Device;
  encoder?: string;
}

async function run(data: string, { out, device, encoder }: Options): Promise<void> {
  if (!statSync(data, { throwIfNoEntry: false })?.isFile()) throw new InputError(`${data} is not a file.`);
  const python = await runProgram(
    ['python3', '-c', 'import sys; print(sys.executable)'],
    'A python3 with PyTorch and transformers must be on the PATH.',
  );
  const torch = await findInstalledTorch();
  if (!torch) throw new SetupError(`${python} has no PyTorch. Put a python3 that has it first on the PATH.`);
  makeOutFolder(out);

  const interruption = new AbortController();
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => interruption.abort());
  const scratch = mkdtempSync(join(tmpdir(), 'bert-dca-gpu-'));
  Object.assign(process.env, {
    // Naming the PyTorch stops set-up from fetching another when this one won't do.
    BERT_DCA_TORCH: torch,
    BERT_DCA_CACHE: packageFile(CACHE),
    HF_HUB_OFFLINE: '1',
    PIP_NO_INDEX: '1',
    NO_COLOR: '1',
    PYTHONUNBUFFERED: '1',
    // A stage that is killed cannot clear up after itself.
    TMPDIR: scratch,
  });
  try {
    const host = { device, data: resolve(data), python, encoder: encoder && resolve(encoder) };
    const results = await runStages(planStages({ ...host, scratch }), {
      root: packageFile(''),
      out,
      totalSeconds: TOTAL_SECONDS,
      about: { revision: readFileSync(packageFile(REVISION), 'utf8'), node: process.version, ...host },
      signal: interruption.signal,
      echo: (text) => process.stderr.write(text),
    });
    const rows = results.map(({ name, outcome, seconds }) => [name, outcome, seconds.toFixed(1)]);
    console.log(
      `${table([['stage', 'outcome', 'seconds'], ...rows])}\n\nLogs and summary.json are in ${resolve(out)}.`,
    );
    if (results.some(({ outcome }) => outcome !== 'passed')) process.exitCode = 1;
  } finally {
    rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  }
}

await runCommand(() =>
  new Command('./run.sh')
    .description('Runs doctor, the device tests and the benchmark on this host, offline, within 10 minutes.')
    .argument('<data>', 'labelled rows for the benchmark')
    .option('--out <dir>', 'where logs and results go', 'results')
    .option('--encoder <dir>', 'a pretrained encoder for the short training, in place of random weights')
    .addOption(new Option('--device <device>').choices(DEVICES).default('cuda'))
    .exitOverride()
    .action(run)
    .parseAsync(),
);
