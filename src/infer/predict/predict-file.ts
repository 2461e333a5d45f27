import { hash } from 'node:crypto';
import { rmSync } from 'node:fs';
import { VERSION } from '../../base/version.js';
import { placeOf } from '../../cluster/shards.js';
import { notify } from '../../events.js';
import { putInPlace, writeThroughDraft } from '../../io/files.js';
import { requireWritable, writing } from '../../io/out-file.js';
import type { Model } from '../model.js';
import { borrowModel } from '../options.js';
import { type InputChunk, scoreChunks } from './chunks.js';
import {
  appendPredictions,
  OutputFile,
  type PredictFileOptions,
  type PredictFileResult,
} from './output-file.js';
import { hasMentions, inputChunks } from './predict.js';
import { predictionsOf, totalCounts } from './prediction.js';

const digestOf = (value: unknown): string => hash('sha256', JSON.stringify(value));

/**
 * Brings the journal up to the input's end, and returns the rows that it already had. An earlier chunk stands only
 * if the same model made it from the same rows, as they are after reading. So the file, the settings and the
 * aliases need no check of their own, and a pipe resumes as a file does.
 */
async function completeJournal(
  { journal }: OutputFile,
  model: Model,
  options: PredictFileOptions,
): Promise<number> {
  const { out, overwrite, onEvent } = options;
  const withMentions = hasMentions(options);
  const { backend, device, precision } = model.runtime;
  const modelDigest = digestOf([VERSION, model.parts.fingerprint, backend, device, precision]);
  let resumed: number | undefined;
  let search: string | undefined;

  function describe(different: { model: string }): string {
    const what = different.model === modelDigest ? 'input, aliases or settings' : 'model, version or runtime';
    return `${totalCounts(journal.entries).rows} rows of a stopped job whose ${what}`;
  }

  async function isFinished(sources?: { model: string; input: string }): Promise<boolean> {
    if (resumed !== undefined) return false;
    if (await writing(out, journal.reuse(sources, { overwrite, describe }))) return true;
    resumed = totalCounts(journal.entries).rows;
    if (resumed > 0) notify(onEvent, `Resuming ${out} after ${resumed} rows`);
    return false;
  }

  async function* unfinished(): AsyncGenerator<InputChunk & { digest: string }> {
    for await (const chunk of inputChunks(model, options)) {
      // The aliases do not show in the rows that the model has yet to search.
      search ??= chunk.search && digestOf(chunk.search);
      const digest = digestOf([withMentions, search, chunk.examples, chunk.unusable]);
      if (!(await isFinished({ model: modelDigest, input: digest }))) yield { ...chunk, digest };
    }
    await isFinished();
  }

  for await (const scored of scoreChunks(model, unfinished(), options)) {
    const predictions = predictionsOf(model.labels, scored, withMentions);
    await writing(
      out,
      appendPredictions(journal, predictions, { model: modelDigest, input: scored.chunk.digest }),
    );
  }
  return resumed!;
}

async function publish(file: OutputFile, labels: string[]): Promise<void> {
  const { journal, path: target } = file;
  // The chunks of one process lie in order, so as JSON Lines they need no copy.
  if (file.format === 'jsonl') putInPlace({ draft: journal.files.lines, target });
  else await writeThroughDraft(target, (draft) => file.merge(journal.entries, labels, draft), file.draft);
  journal.remove();
}

/**
 * `predict` into a file, in constant memory. The file appears only when it is whole. However the job is stopped,
 * the same call goes on from its last whole chunk, and ends with the bytes of an unbroken job.
 */
export async function predictToFile(options: PredictFileOptions): Promise<PredictFileResult> {
  const { out, overwrite, shard } = options;
  const file = new OutputFile(out, options.json);
  // What workers left unfinished, one process finishes as shard 0 of 1.
  if (shard !== undefined || !file.shards.isEmpty) {
    const { predictShard, whyNotShared } = await import('./predict-shard.js');
    if (shard !== undefined) return predictShard(file, options, placeOf(shard));
    if (!whyNotShared(options))
      return { ...(await predictShard(file, options, { index: 0, count: 1 })), shard };
  }
  const unlock = file.lock();
  try {
    file.requireFree(options, overwrite);
    // A job that was killed while it made a table leaves this.
    rmSync(file.draft, { force: true });
    const journal = await writing(out, file.journal.recover());
    const { model, release } = await borrowModel(options.model, options);
    try {
      const resumed = await completeJournal(file, model, options);
      // Hours may have passed since the first look.
      requireWritable(out, { overwrite });
      await writing(out, publish(file, model.labels));
      return { out, ...totalCounts(journal.entries), resumed };
    } catch (error) {
      if (journal.entries.length === 0) journal.remove();
      throw error;
    } finally {
      release();
    }
  } finally {
    unlock();
  }
}
