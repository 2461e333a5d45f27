import { hash } from 'node:crypto';
import { rename } from 'node:fs/promises';
import { VERSION } from '../../base/version.js';
import { placeOf, type Shard, type ShardResult } from '../../cluster/shards.js';
import { InputError } from '../../errors.js';
import { notify } from '../../events.js';
import { jsonLines } from '../../io/json-lines.js';
import { requireWritable } from '../../io/out-file.js';
import type { Model } from '../model.js';
import { borrowModel } from '../options.js';
import { type InputChunk, scoreChunks } from './chunks.js';
import { Journal, lockOutput, workFiles } from './journal.js';
import { inputsOf, sync, writeAs, writing } from './output-file.js';
import { formatOf, type OutputFormat } from './output-formats.js';
import { inputChunks, type PredictOptions } from './predict.js';
import { countRows, predictionsOf, type RowCounts, totalCounts } from './prediction.js';
import { ShardFolder } from './shard-folder.js';

export interface PredictFileOptions extends PredictOptions {
  /** JSON Lines, unless it is named .csv or .tsv. */
  out: string;
  /** Replace that file, or the unfinished output of a different job. */
  overwrite?: boolean;
  /** Write one object, `{"predictions": [...]}`. */
  json?: boolean;
  /** Score one worker's share of a file's rows. The last worker to end writes `out`. */
  shard?: Shard;
}

export interface PredictFileResult extends RowCounts {
  out: string;
  /** The rows that an earlier, stopped job had finished. They count in `rows` and `errors` too. */
  resumed: number;
  /** Only with that option. While it is `waiting`, `out` is not written and the counts are of this worker's share. */
  shard?: ShardResult;
}

const digestOf = (value: unknown): string => hash('sha256', JSON.stringify(value));

/**
 * Brings the journal up to the input's end, and returns the rows that it already had. An earlier chunk stands only
 * if the same model made it from the same rows, as they are after reading. So the file, the settings and the
 * aliases need no check of their own, and a pipe resumes as a file does.
 */
async function completeJournal(journal: Journal, model: Model, options: PredictFileOptions): Promise<number> {
  const { out, overwrite, onEvent } = options;
  const withMentions = options.aliases !== undefined;
  const { backend, device, precision } = model.runtime;
  const modelDigest = digestOf([VERSION, model.parts.fingerprint, backend, device, precision]);
  let resumed: number | undefined;

  async function goOnAfter(chunks: number): Promise<void> {
    const different = journal.entries[chunks];
    if (different && !overwrite) {
      const what =
        different.model === modelDigest ? 'input, aliases or settings' : 'model, version or runtime';
      throw new InputError(
        `${journal.files.lines} holds ${totalCounts(journal.entries).rows} rows of a stopped job whose ${what} ` +
          'differed. Run that job again to finish it, or pass --overwrite to give it up.',
      );
    }
    await writing(out, journal.keep(chunks));
    resumed = totalCounts(journal.entries).rows;
    if (resumed > 0) notify(onEvent, `Resuming ${out} after ${resumed} rows`);
  }

  async function* unfinished(): AsyncGenerator<InputChunk & { digest: string }> {
    let finished = 0;
    for await (const chunk of inputChunks(model, options)) {
      const digest = digestOf([withMentions, chunk.examples, chunk.unusable]);
      const entry = resumed === undefined ? journal.entries[finished] : undefined;
      if (entry?.model === modelDigest && entry.input === digest) finished++;
      else {
        if (resumed === undefined) await goOnAfter(finished);
        yield { ...chunk, digest };
      }
    }
    if (resumed === undefined) await goOnAfter(finished);
  }

  for await (const scored of scoreChunks(model, unfinished(), options)) {
    const predictions = predictionsOf(model.labels, scored, withMentions);
    const facts = { model: modelDigest, input: scored.chunk.digest, ...countRows(predictions) };
    await writing(out, journal.append([...jsonLines(predictions)].join(''), facts));
  }
  return resumed!;
}

async function publish(journal: Journal, out: string, format: OutputFormat, labels: string[]): Promise<void> {
  const whole = format === 'jsonl' ? journal.files.lines : journal.files.final;
  if (format !== 'jsonl') await writeAs(whole, format, labels, () => journal.chunks());
  await sync(whole);
  await rename(whole, out);
  await journal.remove();
}

/**
 * `predict` into a file, in constant memory. The file appears only when it is whole. However the job is stopped,
 * the same call goes on from its last whole chunk, and ends with the bytes of an unbroken job.
 */
export async function predictToFile(options: PredictFileOptions): Promise<PredictFileResult> {
  const { out, overwrite, shard } = options;
  const format = formatOf(out, options.json);
  // A job that workers left unfinished is a team's, even if the team is now of one.
  const wasShared = new ShardFolder(out).finished().size > 0;
  if (shard !== undefined || wasShared) {
    const { predictShard, whyNotShared } = await import('./predict-shard.js');
    if (shard !== undefined) return predictShard(options, placeOf(shard));
    if (!whyNotShared(options)) return { ...(await predictShard(options, { index: 0, count: 1 })), shard };
  }
  const unlock = lockOutput(out);
  try {
    requireWritable(out, { inputs: inputsOf(options), overwrite, drafts: Object.values(workFiles(out)) });
    const journal = new Journal(out);
    await writing(out, journal.recover());
    const { model, release } = await borrowModel(options.model, options);
    try {
      const resumed = await completeJournal(journal, model, options);
      // Hours may have passed since the first look.
      requireWritable(out, { overwrite });
      await writing(out, publish(journal, out, format, model.labels));
      return { out, ...totalCounts(journal.entries), resumed };
    } catch (error) {
      if (journal.entries.length === 0) await journal.remove();
      throw error;
    } finally {
      release();
    }
  } finally {
    unlock();
  }
}
