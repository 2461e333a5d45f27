import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import type { Shard, ShardResult } from '../../cluster/shards.js';
import { ChunkStore, readChunk, ShardStores, type StoredChunk } from '../../io/chunk-store.js';
import { PARTIAL_SUFFIX } from '../../io/files.js';
import { jsonLines } from '../../io/json-lines.js';
import { lockOutFile, requireWritable } from '../../io/out-file.js';
import { RUN_FILES } from '../../run/folder.js';
import { ALL_BUNDLE_FILES } from '../../run/manifest.js';
import { asJsonObject, asTable, formatOf, type OutputFormat } from './output-formats.js';
import type { PredictOptions } from './predict.js';
import { countRows, type Prediction, type RowCounts } from './prediction.js';

const counts = z.object({ rows: z.int(), errors: z.int(), firstError: z.string().optional() });

/** A file of predictions, and the work files that lie beside it until it is whole. */
export class OutputFile {
  readonly format: OutputFormat;
  /** One process's chunks, with hashes of the model and its runtime, and of their rows. */
  readonly journal: ChunkStore<RowCounts & { model: string; input: string }>;
  /** Where one process makes a table or a JSON object of them. */
  readonly draft: string;
  readonly workersFolder: string;
  readonly shards: ShardStores<RowCounts & { number: number }>;

  constructor(
    readonly path: string,
    json?: boolean,
  ) {
    const lines = path + PARTIAL_SUFFIX;
    this.format = formatOf(path, json);
    this.journal = new ChunkStore(lines, counts.extend({ model: z.string(), input: z.string() }), 'hashed');
    this.draft = `${lines}.final`;
    this.workersFolder = `${path}.shards`;
    this.shards = new ShardStores(join(this.workersFolder, 'chunks'), counts.extend({ number: z.int() }));
  }

  /** Keeps any other process from the journal. */
  lock(): () => void {
    return lockOutFile(this.path, ' To divide one job, give every process --shard auto.');
  }

  /** Only the model's own files count as inputs, since others in its folder may be earlier outputs. */
  requireFree({ data, aliases, model }: PredictOptions, overwrite?: boolean): void {
    const names = [...Object.values(RUN_FILES), ...ALL_BUNDLE_FILES];
    const inputs = [data, aliases, typeof model === 'string' ? names.map((name) => join(model, name)) : []];
    const drafts = [...Object.values(this.journal.files), this.draft];
    requireWritable(this.path, { inputs, overwrite, drafts });
  }

  /** Writes chunks to `draft` in their final format. */
  async merge(chunks: StoredChunk[], labels: string[], draft: string): Promise<void> {
    async function* lines(): AsyncGenerator<Buffer> {
      for (const chunk of chunks) yield await readChunk(chunk);
    }
    const { format } = this;
    const table = (): AsyncIterable<string> => asTable(lines, labels, format === 'csv' ? ',' : '\t');
    const pieces = format === 'jsonl' ? lines() : format === 'json' ? asJsonObject(lines()) : table();
    await writeFile(draft, pieces, { flush: true });
  }
}

export function appendPredictions<Facts>(
  store: ChunkStore<RowCounts & Facts>,
  rows: Prediction[],
  facts: Facts,
): Promise<void> {
  return store.append([...jsonLines(rows)].join(''), { ...facts, ...countRows(rows) });
}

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
