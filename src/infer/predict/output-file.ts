import { open, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { InputError } from '../../errors.js';
import { RUN_FILES } from '../../run/folder.js';
import { ALL_BUNDLE_FILES } from '../../run/manifest.js';
import { asJsonObject, asTable, type OutputFormat, type Pieces } from './output-formats.js';
import type { PredictFileOptions } from './predict-file.js';

/** What a job's output must never replace. Other files in the model's folder may be earlier outputs. */
export function inputsOf({ data, aliases, model }: PredictFileOptions): unknown[] {
  const names = [...Object.values(RUN_FILES), ...ALL_BUNDLE_FILES];
  return [data, aliases, typeof model === 'string' ? names.map((name) => join(model, name)) : []];
}

/** Words a failure of the disk during `work`. */
export async function writing<Result>(out: string, work: Promise<Result>): Promise<Result> {
  return work.catch((error: NodeJS.ErrnoException) => {
    if (error.syscall === undefined) throw error;
    throw new InputError(
      `Cannot write to ${out}: ${error.message}. Put that right and run the same command again to go on.`,
    );
  });
}

/** Writes chunks of JSON Lines in their final format. */
export async function writeAs(
  file: string,
  format: OutputFormat,
  labels: string[],
  chunks: () => Pieces<Buffer>,
): Promise<void> {
  if (format === 'jsonl') await writeFile(file, chunks());
  else if (format === 'json') await writeFile(file, asJsonObject(chunks()));
  else await writeFile(file, asTable(chunks, labels, format === 'csv' ? ',' : '\t'));
}

export async function sync(file: string): Promise<void> {
  const handle = await open(file);
  await handle.sync().finally(() => handle.close());
}
