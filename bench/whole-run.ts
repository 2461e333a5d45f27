// Races a whole default training and its test score against the `sharing` peer: `npx tsx bench/whole-run.ts`.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command } from 'commander';
import { openBackend } from '../src/backend/open.js';
import { packageFile } from '../src/base/paths.js';
import { runCommand } from '../src/cli/exit.js';
import { table } from '../src/cli/format.js';
import { wholeNumber } from '../src/cli/options.js';
import { splitData } from '../src/data/split.js';
import { resolveEncoder } from '../src/models/hub/hub.js';
import { mean } from '../src/stats/summary.js';
import { epochsFor } from '../src/train/schedule.js';
import { pythonOption } from './measure.js';
import { ourCommand, timeProcess } from './process.js';

const options = new Command('npx tsx bench/whole-run.ts')
  .option('--data <file>', 'labelled rows, in their default split', packageFile('assets/demo-en.jsonl'))
  .option('--encoder <name|dir>', 'the encoder', 'FacebookAI/roberta-base')
  .option('--seeds <count>', 'runs of each', wholeNumber, 3)
  .option(
    '--peer-epochs <count>',
    "the peer's passes over the data, in place of as many as ours",
    wholeNumber,
  )
  .option('--keep <dir>', 'a new folder in which to keep the split and our runs')
  .addOption(pythonOption())
  .parse()
  .opts<
    Record<'data' | 'encoder' | 'python', string> & { seeds: number; peerEpochs?: number; keep?: string }
  >();

interface Outcome {
  seconds: number;
  macroF1: number;
}

await runCommand(async () => {
  const folder = options.keep ?? mkdtempSync(join(tmpdir(), 'bert-dca-bench-'));
  try {
    const { device, precision } = (await openBackend({ backend: 'torch' })).runtime;
    const { files, counts } = await splitData({ data: options.data, out: folder });
    const encoder = (await resolveEncoder(options.encoder)).folder;

    function ours(seed: number): Outcome {
      const run = join(folder, `run-${seed}`);
      const training = timeProcess([
        ...ourCommand('train', '--data', files.train, '--validation', files.validation, '--out', run),
        ...['--encoder', options.encoder, '--set', `train.seed=${seed}`],
      ]);
      const { seconds, stdout } = timeProcess(ourCommand('evaluate', run, '--data', files.test, '--json'));
      return { ...(JSON.parse(stdout) as Outcome), seconds: training.seconds + seconds };
    }

    function sharing(seed: number): Outcome {
      const { seconds, stdout } = timeProcess([
        ...[options.python, packageFile('bench/peer/fit.py'), '--parts', folder, '--encoder', encoder],
        ...['--lexicon', packageFile('assets/lexicon-en.json'), '--device', device, '--precision', precision],
        ...['--epochs', options.peerEpochs ?? epochsFor(counts.train), '--batch-size', 32, '--seed', seed],
      ]);
      return { seconds, macroF1: (JSON.parse(stdout) as { testMacroF1: number }).testMacroF1 };
    }

    const turns = Array.from({ length: options.seeds }, (_, seed) =>
      [ours, sharing].map((contender) => {
        const { seconds, macroF1 } = contender(seed);
        console.error(`Seed ${seed}, ${contender.name}: ${macroF1.toFixed(3)} in ${seconds.toFixed(0)} s`);
        return { seconds, macroF1 };
      }),
    );
    const meanOf = (at: number, figure: keyof Outcome): number =>
      mean(turns.map((turn) => turn[at]![figure]));
    const lines = ['bert-dca', 'sharing'].map((name, at) => [
      name,
      meanOf(at, 'seconds').toFixed(0),
      meanOf(at, 'macroF1').toFixed(3),
      `${(meanOf(at, 'seconds') / meanOf(0, 'seconds')).toFixed(2)}x`,
    ]);
    console.log(table([['', 'mean seconds', 'mean test macro-F1', 'our ratio'], ...lines]));
  } finally {
    if (!options.keep) rmSync(folder, { recursive: true });
  }
});
