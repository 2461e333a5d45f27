import { hash } from 'node:crypto';
import { open, rename, writeFile } from 'node:fs/promises';
import type { Dataset } from '../data/example.js';
import { InputError } from '../errors.js';
import { jsonLines } from '../json-lines.js';
import { tryLock } from '../lock.js';
import { requireWritable } from '../out-file.js';
import { VERSION } from '../version.js';
import { scoreChunks } from './chunks.js';
import { Journal, workFiles } from './journal.js';
import type { Model } from './model.js';
import { borrowModel } from './options.js';
import { asJsonObject, asTable, formatOf, type OutputFormat } from './output-formats.js';
import { inputChunks, type PredictOptions } from './predict.js';
import { addCounts, countRows, NO_ROWS, predictionsOf, type RowCounts } from './prediction.js';

export interface PredictFileOptions extends PredictOptions {
  /** JSON Lines, unless it is named .csv or .tsv. */
  out: string;
  /** Replace that file, or the unfinished output of a different job. */
  overwrite?: boolean;
  /** Write one object, `{"predictions": [...]}`. */
  json?: boolean;
}

export interface PredictFileResult extends RowCounts {
  out: string;
  /** The rows that an earlier, stopped job had finished. They count in `rows` and `errors` too. */
  resumed: number;
}

async function writing(out: string, work: Promise<void>): Promise<void> {
  await work.catch((error: NodeJS.ErrnoException) => {
    if (error.syscall === undefined) throw error;
    throw new InputError(
      `Cannot write to ${out}: ${error.message}. Put that right and run the same command again to go on.`,
    );
  });
}

const digestOf = (value: unknown): string => hash('sha256', JSON.stringify(value));
const totalOf = (entries: RowCounts[]): RowCounts => entries.reduce(addCounts, NO_ROWS);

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
        `${journal.files.lines} holds ${totalOf(journal.entries).rows} rows of a stopped job whose ${what} ` +
          'differed. Run that job again to finish it, or pass --overwrite to give it up.',
      );
    }
    await writing(out, journal.keep(chunks));
    resumed = totalOf(journal.entries).rows;
    if (resumed > 0) onEvent?.({ type: 'notice', message: `Resuming ${out} after ${resumed} rows` });
  }

  async function* unfinished(): AsyncGenerator<Dataset & { digest: string }> {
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
  if (format === 'json') await writeFile(whole, asJsonObject(journal.chunks()));
  else if (format !== 'jsonl')
    await writeFile(
      whole,
      asTable(() => journal.chunks(), labels, format === 'csv' ? ',' : '\t'),
    );
  const file = await open(whole);
  await file.sync().finally(() => file.close());
  await rename(whole, out);
  await journal.remove();
}

/**
 * `predict` into a file, in constant memory. The file appears only when it is whole. However the job is stopped,
 * the same call goes on from its last whole chunk, and ends with the bytes of an unbroken job.
 */
export async function predictToFile(options: PredictFileOptions): Promise<PredictFileResult> {
  const { out, data, aliases, overwrite } = options;
  const format = formatOf(out, options.json);
  const unlock = await tryLock(out);
  if (!unlock) throw new InputError(`Another job is writing ${out}. Wait for it, or choose another --out.`);
  try {
    requireWritable(out, { inputs: [data, aliases], overwrite, drafts: Object.values(workFiles(out)) });
    const journal = new Journal(out);
    await writing(out, journal.recover());
    const { model, release } = await borrowModel(options.model, options);
    try {
      const resumed = await completeJournal(journal, model, options);
      // Hours may have passed since the first look.
      requireWritable(out, { overwrite });
      await writing(out, publish(journal, out, format, model.labels));
      return { out, ...totalOf(journal.entries), resumed };
    } catch (error) {
      if (journal.entries.length === 0) await journal.remove();
      throw error;
    } finally {
      release();
    }
  } finally {
    await unlock();
  }
}
