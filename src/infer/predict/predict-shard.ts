import { existsSync, renameSync, statSync } from 'node:fs';
import { VERSION } from '../../base/version.js';
import type { Place } from '../../cluster/ranks.js';
import { type Job, WorkerGroup } from '../../cluster/shards.js';
import { fetchIfPublic } from '../../data/rows/public-sets.js';
import { readingOf } from '../../data/rows/reading-settings.js';
import { InputError } from '../../errors.js';
import { notify } from '../../events.js';
import { fileStamp } from '../../io/file-stamp.js';
import { fileSha256 } from '../../io/files.js';
import { requireWritable } from '../../io/out-file.js';
import { openSource, sourceName, STANDARD_INPUT } from '../../io/table/source.js';
import { readAliases } from '../entities/aliases.js';
import { EntityFinder } from '../entities/entity-finder.js';
import type { Model } from '../model.js';
import { borrowModel } from '../options.js';
import { type InputChunk, scoreChunks } from './chunks.js';
import { Journal, lockOutput, workFiles } from './journal.js';
import { inputsOf, sync, writeAs, writing } from './output-file.js';
import { formatOf } from './output-formats.js';
import { inputChunks } from './predict.js';
import type { PredictFileOptions, PredictFileResult } from './predict-file.js';
import { predictionsOf, type RowCounts, totalCounts } from './prediction.js';
import { ShardFolder } from './shard-folder.js';

/** It outlives the chunks, so that a worker that starts after the merge neither fails nor begins the job anew. */
interface Receipt extends RowCounts {
  /** Of the merged file. */
  stamp: string;
}

interface Worker {
  /** Their data is a plain file, and their aliases have been read. */
  options: PredictFileOptions & { data: string };
  model: Model;
  group: WorkerGroup<Receipt>;
  folder: ShardFolder;
}

/** Every worker must be able to read the input for itself, and to show that it is the same. */
export function whyNotShared({ data, aliases }: PredictFileOptions): string | undefined {
  if (aliases instanceof EntityFinder)
    return 'Workers cannot compare finders. Give `aliases` as a file or a list.';
  const fix = 'but each worker must read all of it. Save it, and name that file with --data.';
  if (typeof data !== 'string') return `The input is in memory, ${fix}`;
  const stats = data === STANDARD_INPUT ? undefined : statSync(data, { throwIfNoEntry: false });
  const isStream = data === STANDARD_INPUT || (stats && !stats.isFile() && !stats.isDirectory());
  return isStream ? `${sourceName(data)} can be read only once, ${fix}` : undefined;
}

/** By content, since each machine may have its own copy of the model and the data. */
async function jobOf(model: Model, options: Worker['options']): Promise<Job> {
  const { backend, device, precision } = model.runtime;
  const [weights, input] = await Promise.all([model.parts.identity(), fileSha256(options.data)]);
  return {
    input,
    model: weights,
    aliases: options.aliases,
    settings: [Object.entries(readingOf(options)).sort(), formatOf(options.out, options.json)],
    'backend, device or precision': [backend, device, precision],
    'version of bert-dca': VERSION,
  };
}

const ifIntact = (receipt: Receipt | undefined, out: string): Receipt | undefined =>
  receipt && existsSync(out) && fileStamp(out) === receipt.stamp ? receipt : undefined;

/** Joins the job in the folder, or begins it. It returns the receipt if the job is over. */
async function join({
  options: { out, overwrite, onEvent },
  group,
  folder,
}: Worker): Promise<Receipt | undefined> {
  const earlier = group.join();
  const isSameJob = earlier !== undefined && earlier.difference === undefined;
  const receipt = ifIntact(earlier?.receipt, out);
  // The worker that merged them may have been killed before it could.
  if (receipt) folder.clear();
  if (receipt && isSameJob) return receipt;
  requireWritable(out, { overwrite });

  const journal = new Journal(out);
  const unlock = lockOutput(out);
  try {
    if (existsSync(journal.files.journal) && !overwrite) {
      throw new InputError(
        `${journal.files.lines} holds a stopped job of one process. ` +
          'Run that job again without --shard to finish it, or pass --overwrite to give it up.',
      );
    }
    if (!isSameJob && folder.finished().size > 0) {
      const what = `${folder.path} holds the rows of workers that differ in their ${earlier?.difference ?? 'job'}`;
      if (!overwrite)
        throw new InputError(
          `${what}. Give every worker the same command, or pass --overwrite to give them up.`,
        );
      notify(onEvent, `${what}; --overwrite gives them up`);
    }
    await journal.remove();
  } finally {
    unlock();
  }
  if (!isSameJob) folder.clear();
  group.record();
  return undefined;
}

/** Scores this worker's chunks, but for the `finished`. It counts its share's rows, and the whole input's chunks. */
async function scoreShare(
  { options, model, group: { place }, folder }: Worker,
  finished: Set<number>,
  inputStamp: string,
): Promise<{ share: RowCounts[]; chunks: number }> {
  const isWanted = (chunk: number): boolean => chunk % place.count === place.index && !finished.has(chunk);
  function requireSameInput(): void {
    if (fileStamp(options.data) === inputStamp) return;
    throw new InputError(
      `${options.data} changed while it was read. Start the workers again when it is whole.`,
    );
  }
  let chunks = 0;
  async function* wanted(): AsyncGenerator<InputChunk> {
    for await (const chunk of inputChunks(model, options, isWanted)) if (isWanted(chunks++)) yield chunk;
  }
  const share: RowCounts[] = [];
  for await (const scored of scoreChunks(model, wanted(), options)) {
    requireSameInput();
    const predictions = predictionsOf(model.labels, scored, options.aliases !== undefined);
    share.push(folder.write(scored.chunk.number, predictions));
  }
  requireSameInput();
  return { share, chunks };
}

async function merge({ options, model, group, folder }: Worker, chunks: number[]): Promise<Receipt> {
  const { out, json, overwrite } = options;
  const counts: RowCounts[] = [];
  await writeAs(folder.draft, formatOf(out, json), model.labels, function* () {
    for (const chunk of chunks) {
      const read = folder.read(chunk);
      counts[chunk] = read.counts;
      yield read.lines;
    }
  });
  await sync(folder.draft);
  requireWritable(out, { overwrite });
  // The receipt comes first, and counts only once the file that it describes is in place.
  const receipt = { ...totalCounts(counts), stamp: fileStamp(folder.draft) };
  group.record(receipt);
  renameSync(folder.draft, out);
  folder.clear();
  return receipt;
}

async function work(worker: Worker, inputStamp: string): Promise<PredictFileResult> {
  const { options, group, folder } = worker;
  const { out, onEvent } = options;
  const { index, count } = group.place;
  let resumed = 0;
  const resultOf = (
    { rows, errors, firstError }: RowCounts,
    ...state: Parameters<typeof group.result>
  ): PredictFileResult => ({ out, rows, errors, firstError, resumed, shard: group.result(...state) });

  // In the same turn, as a merge would take the chunks away.
  const { receipt, finished, kept } = await group.inTurn(async () => {
    const [receipt, finished] = [await join(worker), folder.finished()];
    const own = [...finished].filter((chunk) => chunk % count === index).sort((a, b) => a - b);
    return { receipt, finished, kept: own.map((chunk) => folder.read(chunk).counts) };
  });
  if (receipt) return resultOf(receipt, 'alreadyFinished');
  resumed = totalCounts(kept).rows;
  if (resumed > 0) notify(onEvent, `Resuming ${out} after ${resumed} rows of this shard`);

  const { share, chunks } = await scoreShare(worker, finished, inputStamp);
  return group.inTurn(async () => {
    const merged = ifIntact(group.receipt, out);
    if (merged) return resultOf(merged, 'alreadyFinished');
    const [all, present] = [[...Array(chunks).keys()], folder.finished()];
    const owners = all.filter((chunk) => !present.has(chunk)).map((chunk) => chunk % count);
    if (owners.length > 0) return resultOf(totalCounts([...kept, ...share]), 'waiting', owners);
    return resultOf(await merge(worker, all), 'finished');
  });
}

/** One worker's part of `predictToFile`: every `count`th chunk, and the merge if it is the last to end. */
export async function predictShard(given: PredictFileOptions, place: Place): Promise<PredictFileResult> {
  const { out, overwrite } = given;
  const fault = whyNotShared(given);
  if (fault) throw new InputError(`--shard: ${fault}`);
  const folder = new ShardFolder(out);
  // If workers have been here, `out` may be this job's own.
  const mayExist = overwrite || existsSync(folder.path);
  const inputs = inputsOf(given);
  requireWritable(out, { inputs, overwrite: mayExist, drafts: Object.values(workFiles(out)) });
  const data = await fetchIfPublic(given.data as string, given);
  // For its messages about a file that cannot be read.
  (await openSource(data)).close();
  const inputStamp = fileStamp(data);
  const aliases =
    typeof given.aliases === 'string'
      ? await readAliases(given.aliases, { onEvent: given.onEvent })
      : given.aliases;
  const options = { ...given, data, aliases };

  const { model, release } = await borrowModel(options.model, options);
  async function asWorker(): Promise<PredictFileResult> {
    const group = new WorkerGroup<Receipt>(folder.path, place, await jobOf(model, options), options);
    return work({ options, model, group, folder }, inputStamp).finally(() => group.close());
  }
  return writing(out, asWorker()).finally(release);
}
