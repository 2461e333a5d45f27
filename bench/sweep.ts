// Times a sweep on a frozen encoder against PyTorch, whole processes by the clock: `npx tsx bench/sweep.ts`.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import type { AblateResult } from '../src/ablate/ablate.js';
import { openBackend } from '../src/backend/open.js';
import { type Device, DEVICES, type Precision, PRECISIONS } from '../src/backend/runtime.js';
import { packageFile } from '../src/base/paths.js';
import { runCommand } from '../src/cli/exit.js';
import { table } from '../src/cli/format.js';
import { wholeNumber } from '../src/cli/options.js';
import { splitData } from '../src/data/split.js';
import { resolveEncoder } from '../src/models/hub/hub.js';
import { mean } from '../src/stats/summary.js';
import { PEER_MODEL, pythonOption } from './measure.js';

const options = new Command('npx tsx bench/sweep.ts')
  .option('--data <file>', 'labelled rows, in their default split', packageFile('assets/demo-en.jsonl'))
  .option('--encoder <name|dir>', 'the encoder', 'google-bert/bert-base-uncased')
  .option('--lambda <values>', 'values of λ', '0,0.03,0.1,0.3,1,3')
  .option('--seeds <count>', 'seeds for each', wholeNumber, 5)
  .option('--epochs <count>', 'passes over the data in each cell', wholeNumber, 5)
  .option('--separate-runs <count>', 'separate PyTorch runs to time and scale up', wholeNumber, 2)
  .addOption(new Option('--device <device>').choices(DEVICES))
  .addOption(new Option('--precision <precision>').choices(PRECISIONS))
  .addOption(pythonOption())
  .parse()
  .opts<
    Record<'data' | 'encoder' | 'lambda' | 'python', string> &
      Record<'seeds' | 'epochs' | 'separateRuns', number> & { device?: Device; precision?: Precision }
  >();

const BATCH_SIZE = 32;
const SETTINGS = {
  ...PEER_MODEL,
  'encoder.freeze': true,
  'train.epochs': options.epochs,
  'train.batchSize': BATCH_SIZE,
  'train.patience': 0,
};

function timed<Result>(name: string, program: string, args: (string | number)[]): [number, Result] {
  const started = performance.now();
  const output = execFileSync(program, args.map(String), { encoding: 'utf8', stdio: 'pipe' });
  const seconds = (performance.now() - started) / 1000;
  console.error(`${name}: ${seconds.toFixed(1)} s`);
  return [seconds, JSON.parse(output.trim().split('\n').at(-1)!) as Result];
}

await runCommand(async () => {
  const scratch = mkdtempSync(join(tmpdir(), 'bert-dca-bench-'));
  try {
    const { device, precision, detail } = (await openBackend({ ...options, backend: 'torch' })).runtime;
    const { files } = await splitData({ data: options.data, out: scratch });
    const shared = [
      ...['--encoder', (await resolveEncoder(options.encoder)).folder, '--device', device],
      ...['--precision', precision, '--lexicon', packageFile('assets/lexicon-en.json')],
    ];
    const lambdas = options.lambda.split(',');
    const seeds = Array.from({ length: options.seeds }, (_, seed) => seed);
    const cells = lambdas.length * seeds.length;

    function peer(name: string, args: (string | number)[]): { seconds: number; macroF1: number } {
      const [seconds, { testMacroF1 }] = timed<{ testMacroF1: number[] }>(name, options.python, [
        ...[packageFile('bench/peer/sweep.py'), '--parts', scratch, ...shared],
        ...['--epochs', options.epochs, '--batch-size', BATCH_SIZE, ...args],
      ]);
      return { seconds, macroF1: mean(testMacroF1) };
    }

    const [ours, { analysis }] = timed<AblateResult>('bert-dca', process.execPath, [
      ...[packageFile('dist/cli/main.js'), 'ablate', '--json', '--out', join(scratch, 'sweep'), ...shared],
      ...[
        '--data',
        files.train,
        '--validation',
        files.validation,
        '--test',
        files.test,
        '--backend',
        'torch',
      ],
      ...['--lambda', options.lambda, '--seeds', options.seeds, '--no-controls', '--no-baselines'],
      ...Object.entries(SETTINGS).flatMap(([key, value]) => ['--set', `${key}=${value}`]),
    ]);
    const cached = peer('PyTorch, cached', ['--cache', '--lambdas', ...lambdas, '--seeds', ...seeds]);
    const separate = Array.from({ length: Math.max(1, options.separateRuns) }, (_, run) =>
      peer('PyTorch, one separate run', ['--lambdas', lambdas[run % lambdas.length]!, '--seeds', run]),
    );

    const row = (name: string, seconds: number, macroF1: number): string[] => [
      name,
      seconds.toFixed(1),
      macroF1.toFixed(3),
      `${(seconds / ours).toFixed(2)}x`,
    ];
    console.log(
      `${options.encoder}, frozen; ${lambdas.length} λ × ${seeds.length} seeds of ${options.epochs} epochs; ` +
        `${device}, ${precision} (${detail}, ${cpus()[0]?.model})\n`,
    );
    console.log(
      table([
        ['', 'seconds', 'mean test macro-F1', 'our ratio'],
        row('bert-dca ablate', ours, mean(analysis!.standings.map(({ macroF1 }) => macroF1.estimate))),
        row('PyTorch, one process with cached features', cached.seconds, cached.macroF1),
        row(
          `PyTorch, ${cells} separate runs (scaled from ${separate.length})`,
          cells * mean(separate.map(({ seconds }) => seconds)),
          mean(separate.map(({ macroF1 }) => macroF1)),
        ),
      ]),
    );
  } finally {
    rmSync(scratch, { recursive: true });
  }
});
