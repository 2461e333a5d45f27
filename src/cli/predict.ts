import { type Command, Option } from 'commander';
import { launchedRank } from '../cluster/ranks.js';
import type { Shard } from '../cluster/shards.js';
import { InputError } from '../errors.js';
import type { PredictFileOptions } from '../infer/predict/output-file.js';
import type { PredictOptions } from '../infer/predict/predict.js';
import type { RowCounts } from '../infer/predict/prediction.js';
import { jsonLines } from '../io/json-lines.js';
import type { Data } from '../run/reading.js';
import { collect, type ScoringFlags, scoringOptions, withScoringFlags } from './options.js';
import { finishProgress, showEvent } from './progress.js';
import { formatShard, shardOption } from './shard.js';
import { keepMemorySteady } from './steady-memory.js';
import { offerToResume } from './stop.js';

interface PredictFlags extends ScoringFlags {
  data?: string;
  text?: string;
  entity?: string[];
  findEntities?: boolean;
  out?: string;
  overwrite?: boolean;
  shard?: Shard;
}

function inputOf({ data, text, entity }: PredictFlags): Data {
  if (data !== undefined) return data;
  if (text === undefined)
    throw new InputError('Give either --data FILE, or --text with --entity or --find-entities.');
  return entity?.map((name) => ({ text, entity: name })) ?? [{ text }];
}

/** A launcher pours the output of all its processes into one stream. */
function requireOwnOutput(): void {
  const { count } = launchedRank();
  if (count === 1) return;
  throw new InputError(
    `This is one of ${count} ranks, and each would print every row. To divide the rows, pass --out FILE --shard auto. ` +
      'For a separate job in each rank, give each its own --out, or set RANK=0 WORLD_SIZE=1.',
  );
}

/** Undefined if the reader left before the end. */
async function print(options: PredictOptions, json?: boolean): Promise<RowCounts | undefined> {
  const [{ predictChunks }, { addCounts, countRows, NO_ROWS }, { asJsonObject }] = await Promise.all([
    import('../infer/predict/predict.js'),
    import('../infer/predict/prediction.js'),
    import('../infer/predict/output-formats.js'),
  ]);
  let counts = NO_ROWS;
  async function* lines(): AsyncGenerator<string> {
    for await (const predictions of predictChunks(options)) {
      counts = addCounts(counts, countRows(predictions));
      // A progress line would run into the rows.
      if (process.stdout.isTTY) finishProgress();
      yield* jsonLines(predictions);
    }
  }
  for await (const piece of json ? asJsonObject(lines()) : lines()) {
    // Waiting for each write lets a slow reader slow the scoring.
    if (await new Promise((written) => process.stdout.write(piece, written))) return undefined;
  }
  return counts;
}

/** The job can be cut off anywhere, so a signal need only say how to go on. Undefined for a worker that did not end it. */
async function save(options: PredictFileOptions): Promise<RowCounts | undefined> {
  const { predictToFile } = await import('../infer/predict/predict-file.js');
  offerToResume(options.out);
  const result = await predictToFile(options);
  finishProgress();
  if (options.json) console.log(JSON.stringify(result));
  else if (result.shard) console.log(formatShard(result.shard, result.out));
  return !result.shard || result.shard.status === 'finished' ? result : undefined;
}

export function addPredictCommand(program: Command): void {
  const command = program
    .command('predict')
    .description('print a JSON line of predictions for each row')
    .addOption(
      new Option('--data <file>', 'rows to score; - for standard input').conflicts(['text', 'entity']),
    )
    .option('--text <text>', 'one text to score')
    .option('--entity <name...>', 'the entities of that text', collect)
    .addOption(
      new Option(
        '--find-entities',
        'let the model find the entities; --aliases then gives their canonical names',
      ).conflicts('entity'),
    )
    .option('--out <file>', 'write JSON Lines, .csv or .tsv there; a stopped job goes on when run again')
    .option('--overwrite', 'replace that file')
    .addOption(shardOption('rows').conflicts('text'));
  withScoringFlags(command).action(async (model: string, flags: PredictFlags) => {
    const { findEntities, out, overwrite, json, shard } = flags;
    if (shard && out === undefined)
      throw new InputError('--shard: workers cannot share standard output. Name a file with --out.');
    if (flags.data !== undefined && out === undefined) requireOwnOutput();
    const data = inputOf(flags);
    const options = {
      ...(await scoringOptions('predict', flags)),
      model,
      data,
      findEntities,
      onEvent: showEvent,
    };
    keepMemorySteady();
    const job = out === undefined ? print(options, json) : save({ ...options, out, overwrite, json, shard });
    // A read ahead on a silent pipe would keep the process alive.
    const counts = await job.finally(() => data === '-' && process.stdin.destroy());
    finishProgress();
    if (counts && counts.errors > 0) {
      throw new InputError(
        `${data === '-' ? 'standard input' : (flags.data ?? '--text')}, ${counts.firstError}. ` +
          `${counts.errors} of ${counts.rows} rows could not be scored; each has an "error" field in the output.`,
      );
    }
  });
}
