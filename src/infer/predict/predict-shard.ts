import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { VERSION } from '../../base/version.js';
import type { Place } from '../../cluster/ranks.js';
import { type Job, WorkerGroup } from '../../cluster/shards.js';
import { fetchIfPublic } from '../../data/rows/public-sets.js';
import { readingOf } from '../../data/rows/reading-settings.js';
import { InputError } from '../../errors.js';
import { notify } from '../../events.js';
import type { ChunkStore } from '../../io/chunk-store.js';
import { fileSha256, fileStamp, writeThroughDraft } from '../../io/files.js';
import { requireWritable, writing } from '../../io/out-file.js';
import { openSource, sourceName, STANDARD_INPUT } from '../../io/table/source.js';
import { readAliases } from '../../data/entities/aliases.js';
import { NameFinder } from '../../data/entities/name-finder.js';
import type { Model } from '../model.js';
import { withModel } from '../options.js';
import { type InputChunk, scoreChunks } from './chunks.js';
import {
  appendPredictions,
  type OutputFile,
  type PredictFileOptions,
  type PredictFileResult,
} from './output-file.js';
import { hasMentions, inputChunks } from './predict.js';
import { predictionsOf, type RowCounts, totalCounts } from './prediction.js';

/** Workers that lay out their chunks in another way must never join. */
const STORE_FORMAT = 2;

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
  file: OutputFile;
  /** Of the data, before any of it was read. */
  inputStamp: string;
}

/** Every worker must be able to read the input for itself, and to show that it is the same. */
export function whyNotShared({ data, aliases }: PredictFileOptions): string | undefined {
  if (aliases instanceof NameFinder)
    return 'Workers cannot compare finders. Give `aliases` as a file or a list.';
  const fix = 'but each worker must read all of it. Save it, and name that file with --data.';
  if (typeof data !== 'string') return `The input is in memory, ${fix}`;
  const stats = data === STANDARD_INPUT ? undefined : statSync(data, { throwIfNoEntry: false });
  const isStream = data === STANDARD_INPUT || (stats && !stats.isFile() && !stats.isDirectory());
  return isStream ? `${sourceName(data)} can be read only once, ${fix}` : undefined;
}

/** By content, since each machine may have its own copy of the model and the data. */
async function jobOf({ format }: OutputFile, model: Model, options: Worker['options']): Promise<Job> {
  const { backend, device, precision } = model.runtime;
  const [weights, input] = await Promise.all([model.parts.identity(), fileSha256(options.data)]);
  return {
    input,
    model: weights,
    aliases: options.aliases,
    settings: [
      Object.entries(readingOf({ ...options, aliases: undefined })).sort(),
      format,
      options.findEntities === true,
    ],
    'backend, device or precision': [backend, device, precision],
    'version of bert-dca': [VERSION, STORE_FORMAT],
  };
}

const ifIntact = (receipt: Receipt | undefined, out: string): Receipt | undefined =>
  receipt && existsSync(out) && fileStamp(out) === receipt.stamp ? receipt : undefined;

/** Joins the job in the folder, or begins it. It returns the receipt if the job is over. */
function joinJob({ options: { out, overwrite, onEvent }, group, file }: Worker): Receipt | undefined {
  const { journal, shards } = file;
  const earlier = group.join();
  const isSameJob = earlier !== undefined && earlier.difference === undefined;
  const receipt = ifIntact(earlier?.receipt, out);
  // The worker that merged them may have been killed before it could.
  if (receipt) shards.clear();
  if (receipt && isSameJob) return receipt;
  requireWritable(out, { overwrite });

  const unlock = file.lock();
  try {
    if (existsSync(journal.files.journal) && !overwrite) {
      throw new InputError(
        `${journal.files.lines} holds a stopped job of one process. ` +
          'Run that job again without --shard to finish it, or pass --overwrite to give it up.',
      );
    }
    if (!isSameJob && !shards.isEmpty) {
      const what = `${file.workersFolder} holds the rows of workers that differ in their ${earlier?.difference ?? 'job'}`;
      if (!overwrite)
        throw new InputError(
          `${what}. Give every worker the same command, or pass --overwrite to give them up.`,
        );
      notify(onEvent, `${what}; --overwrite gives them up`);
    }
    journal.remove();
  } finally {
    unlock();
  }
  if (!isSameJob) shards.clear();
  group.record();
  return undefined;
}

/** Scores the chunks that are wanted into this worker's store, and counts those of the whole input. */
async function scoreShare(
  { options, model, inputStamp }: Worker,
  store: ChunkStore<RowCounts & { number: number }>,
  isWanted: (chunk: number) => boolean,
): Promise<number> {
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
  for await (const scored of scoreChunks(model, wanted(), options)) {
    requireSameInput();
    const predictions = predictionsOf(model.labels, scored, hasMentions(options));
    await appendPredictions(store, predictions, { number: scored.chunk.number });
  }
  requireSameInput();
  return chunks;
}

async function work(worker: Worker): Promise<PredictFileResult> {
  const { options, model, group, file } = worker;
  const [{ out, overwrite, onEvent }, { shards }, { index, count }] = [options, file, group.place];
  let resumed = 0;
  const resultOf = (
    { rows, errors, firstError }: RowCounts,
    ...state: Parameters<typeof group.result>
  ): PredictFileResult => ({ out, rows, errors, firstError, resumed, shard: group.result(...state) });
  const isOwn = ({ number }: { number: number }): boolean => number % count === index;

  // In the same turn, as a merge would take the chunks away.
  const joined = await group.inTurn(
    async () => joinJob(worker) ?? { store: await shards.open(index), earlier: await shards.finished() },
  );
  if (!('store' in joined)) return resultOf(joined, 'alreadyFinished');
  resumed = totalCounts(joined.earlier.filter(isOwn)).rows;
  if (resumed > 0) notify(onEvent, `Resuming ${out} after ${resumed} rows of this shard`);
  const total = await scoreShare(
    worker,
    joined.store,
    (number) => isOwn({ number }) && !joined.earlier[number],
  );

  return group.inTurn(async () => {
    const merged = ifIntact(group.receipt, out);
    if (merged) return resultOf(merged, 'alreadyFinished');
    const chunks = await shards.finished();
    const owners = [...Array(total).keys()].filter((at) => !chunks[at]).map((at) => at % count);
    if (owners.length > 0) return resultOf(totalCounts(chunks.filter(isOwn)), 'waiting', owners);
    async function merge(draft: string): Promise<void> {
      await file.merge(chunks, model.labels, draft);
      requireWritable(out, { overwrite });
      // The receipt comes first, and counts only once the file that it describes is in place.
      group.record({ ...totalCounts(chunks), stamp: fileStamp(draft) });
    }
    await writeThroughDraft(out, merge, join(shards.folder, 'merged'));
    shards.clear();
    return resultOf(totalCounts(chunks), 'finished');
  });
}

/** One worker's part of `predictToFile`: every `count`th chunk, and the merge if it is the last to end. */
export async function predictShard(
  file: OutputFile,
  given: PredictFileOptions,
  place: Place,
): Promise<PredictFileResult> {
  const fault = whyNotShared(given);
  if (fault) throw new InputError(`--shard: ${fault}`);
  // If workers have been here, `out` may be this job's own.
  file.requireFree(given, given.overwrite || existsSync(file.workersFolder));
  const data = await fetchIfPublic(given.data as string, given);
  // For its messages about a file that cannot be read.
  (await openSource(data)).close();
  const inputStamp = fileStamp(data);
  const aliases =
    typeof given.aliases === 'string'
      ? await readAliases(given.aliases, { onEvent: given.onEvent })
      : given.aliases;
  const options = { ...given, data, aliases };

  async function asWorker(model: Model): Promise<PredictFileResult> {
    const job = await jobOf(file, model, options);
    const group = new WorkerGroup<Receipt>(file.workersFolder, place, job, options);
    return work({ options, model, group, file, inputStamp }).finally(() => group.close());
  }
  return withModel(options.model, options, (model) => writing(file.path, asWorker(model)));
}
