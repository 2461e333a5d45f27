// Times scoring against PyTorch and ONNX Runtime, in turns on one machine: `npx tsx bench/scoring.ts`.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, Option } from 'commander';
import { openBackend } from '../src/backend/open.js';
import { DEVICES, PRECISIONS } from '../src/backend/runtime.js';
import { groupBy } from '../src/base/group-by.js';
import { seededRandom, shuffled } from '../src/base/random.js';
import { runCommand } from '../src/cli/exit.js';
import { table } from '../src/cli/format.js';
import { wholeNumber } from '../src/cli/options.js';
import { splitData } from '../src/data/split.js';
import { InputError } from '../src/errors.js';
import { emptyConfusion, labelMetrics } from '../src/evaluate/metrics.js';
import { jsonLines } from '../src/io/json-lines.js';
import { readRun } from '../src/run/folder.js';
import { median, pythonOption, run } from './measure.js';
import { bundleMatch, runMatch, type Scorer, type Setting, startWorker } from './scorers.js';

const MATCHES = { run: runMatch, bundles: bundleMatch };
const WARM_UP_ROWS = 64;
const SINGLE_TEXTS_A_ROUND = 9;

const options = new Command('npx tsx bench/scoring.ts')
  .requiredOption('--run <dir>', 'a trained run')
  .requiredOption('--data <file>', 'labelled rows; the test part of their default split is scored')
  .option('--rows <number>', 'of a larger part, draw texts with about this many rows', wholeNumber, 1000)
  .option('--rounds <number>', 'turns that each takes when loaded; the median counts', wholeNumber, 3)
  .option('--command-rounds <number>', 'the same for whole commands', wholeNumber, 1)
  .addOption(new Option('--only <match>', 'leave the other out').choices(Object.keys(MATCHES)))
  .option('--encoder <name|dir>', "the peers' encoder; by default the one that the run names")
  .addOption(new Option('--device <device>', 'of the run and PyTorch; bundles take the CPU').choices(DEVICES))
  .addOption(new Option('--precision <precision>', 'of the run and PyTorch').choices(PRECISIONS))
  .addOption(pythonOption())
  .parse()
  .opts<Setting & { data: string; rows: number; rounds: number; commandRounds: number; only?: string }>();

interface Row {
  text: string;
  label: string;
  prediction?: string;
}

/** Seconds, one for each turn. */
interface Result extends Record<'loaded' | 'oneLoaded' | 'command' | 'oneCommand', number[]> {
  scorer: Scorer;
  predictions: Row[];
}

const parse = (lines: string[]): Row[] => lines.map((line) => JSON.parse(line) as Row);

/** Whole texts in random order, so that even a few have the file's lengths and entities a text. */
function drawTexts(file: string, rows: number): Row[][] {
  const all = parse(readFileSync(file, 'utf8').trim().split('\n'));
  const texts = shuffled([...groupBy(all, ({ text }) => text).values()], seededRandom('scoring'));
  let drawn = 0;
  return texts.filter(({ length }) => (drawn += length) - length < rows);
}

function written(file: string, rows: Row[]): string {
  writeFileSync(file, [...jsonLines(rows)].join(''));
  return file;
}

async function timeLoaded(results: Result[], texts: Row[][], warmUp: Row[]): Promise<void> {
  const workers = results.map(({ scorer }) => startWorker(scorer));
  try {
    await Promise.all(workers.map((worker) => worker.seconds(warmUp)));
    for (let round = 0; round < options.rounds; round++) {
      for (const [index, { scorer, loaded, oneLoaded }] of results.entries()) {
        loaded.push(await workers[index]!.seconds(texts.flat()));
        while (oneLoaded.length < (round + 1) * SINGLE_TEXTS_A_ROUND)
          oneLoaded.push(await workers[index]!.seconds(texts[oneLoaded.length % texts.length]!));
        console.error(`Round ${round + 1}, ${scorer.name}: ${loaded.at(-1)!.toFixed(2)} s`);
      }
    }
  } finally {
    await Promise.all(workers.map((worker) => worker.close()));
  }
}

function timeCommands(results: Result[], files: Record<'command' | 'oneCommand', string>): void {
  for (let round = 0; round < options.commandRounds; round++) {
    for (const result of results) {
      const [program, ...args] = result.scorer.command;
      for (const kind of ['oneCommand', 'command'] as const) {
        const started = performance.now();
        const lines = run(program, [...args, '--data', files[kind]]);
        result[kind].push((performance.now() - started) / 1000);
        result.predictions = parse(lines);
      }
      console.error(`Command ${round + 1}, ${result.scorer.name}: ${result.command.at(-1)!.toFixed(2)} s`);
    }
  }
}

function speedTable(results: Result[], rows: number): string {
  const speed = (seconds: number): string => (rows / seconds).toFixed(1);
  const lines = results.map((result) => {
    const ratio = (kind: 'loaded' | 'command'): string =>
      `${(median(result[kind]) / median(results[0]![kind])).toFixed(2)}x`;
    const { scorer, loaded, command, oneLoaded, oneCommand } = result;
    const range = [Math.max, Math.min].map((pick) => speed(pick(...loaded))).join(' to ');
    return [
      ...[
        scorer.name,
        speed(median(loaded)),
        range,
        ratio('loaded'),
        speed(median(command)),
        ratio('command'),
      ],
      ...[`${(1000 * median(oneLoaded)).toFixed(1)} ms`, `${median(oneCommand).toFixed(2)} s`],
    ];
  });
  const header = ['', 'loaded: entities/s', 'range', "first's ratio", 'command: entities/s', "first's ratio"];
  return table([[...header, 'one text: loaded', 'command'], ...lines]);
}

function bundleTable(bundles: Result[]): string {
  const { labels } = readRun(options.run).record;
  const lines = bundles.map(({ scorer, predictions, loaded }) => {
    const confusion = emptyConfusion(labels);
    for (const { label, prediction } of predictions)
      confusion[labels.indexOf(label)]![labels.indexOf(prediction!)]!++;
    return [
      ...[scorer.name, (scorer.bytes! / 1e6).toFixed(1), labelMetrics(labels, confusion).macroF1.toFixed(4)],
      `${(median(bundles[0]!.loaded) / median(loaded)).toFixed(2)}x`,
    ];
  });
  return table([['', 'MB', 'macro-F1', 'speed, loaded'], ...lines]);
}

await runCommand(async () => {
  if (Math.min(options.rows, options.rounds, options.commandRounds) < 1)
    throw new InputError('--rows, --rounds and --command-rounds must be at least 1.');
  readRun(options.run);
  const scratch = mkdtempSync(join(tmpdir(), 'bert-dca-bench-'));
  try {
    const { device, precision, detail } = (await openBackend({ ...options, backend: 'torch' })).runtime;
    const { files, counts } = await splitData({ data: options.data, out: scratch });
    const texts = drawTexts(files.test, options.rows);
    const rows = texts.flat();
    const validation = written(files.validation, drawTexts(files.validation, options.rows).flat());
    const warmUp = drawTexts(validation, WARM_UP_ROWS).flat();
    const commandFiles = {
      command: written(files.test, rows),
      oneCommand: written(join(scratch, 'one.jsonl'), texts[0]!),
    };
    console.log(
      `${options.run}: ${rows.length} of ${counts.test} test entities, in ${texts.length} texts. ` +
        `Medians of ${options.rounds} rounds loaded and ${options.commandRounds} by command.\n` +
        `Run and PyTorch on ${device} in ${precision} (${detail}, ${cpus()[0]?.model})`,
    );

    for (const [name, prepare] of Object.entries(MATCHES)) {
      if ((options.only ?? name) !== name) continue;
      const { scorers, notes } = await prepare({
        ...options,
        device,
        precision,
        ownPrecision: options.precision,
        validation,
        scratch,
      });
      const results = scorers.map((scorer): Result => ({
        scorer,
        predictions: [],
        loaded: [],
        oneLoaded: [],
        command: [],
        oneCommand: [],
      }));
      await timeLoaded(results, texts, warmUp);
      timeCommands(results, commandFiles);
      const bundles = results.filter(({ scorer }) => scorer.bytes);
      const tables = [
        speedTable(results, rows.length),
        ...(bundles.length > 0 ? [bundleTable(bundles)] : []),
      ];
      console.log(`\n${[...tables, ...notes].join('\n\n')}`);
    }
  } finally {
    rmSync(scratch, { recursive: true });
  }
});
