import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync } from 'node:fs';
import { join } from 'node:path';
import { writeAtomically } from '../../io/files.js';
import { jsonLines } from '../../io/json-lines.js';
import { removeLike } from '../../io/own-files.js';
import { countRows, type Prediction, type RowCounts } from './prediction.js';

/**
 * The output of a job's workers, beside `out`: a file for each chunk, which is whole or absent. None says who made
 * it, so any number of workers can go on from them. A file's first line has its counts.
 */
export class ShardFolder {
  readonly path: string;
  /** Where the chunks are merged. */
  readonly draft: string;
  private readonly chunks: string;

  constructor(out: string) {
    this.path = `${out}.shards`;
    this.chunks = join(this.path, 'chunks');
    this.draft = join(this.chunks, 'merged');
  }

  /** The numbers of the chunks that it has. */
  finished(): Set<number> {
    const names = existsSync(this.chunks) ? readdirSync(this.chunks) : [];
    return new Set(names.filter((name) => /^\d+$/.test(name)).map(Number));
  }

  write(chunk: number, predictions: Prediction[]): RowCounts {
    const counts = countRows(predictions);
    mkdirSync(this.chunks, { recursive: true });
    writeAtomically(join(this.chunks, String(chunk)), jsonLines([counts, ...predictions]));
    return counts;
  }

  read(chunk: number): { counts: RowCounts; lines: Buffer } {
    const bytes = readFileSync(join(this.chunks, String(chunk)));
    const start = bytes.indexOf('\n') + 1;
    return {
      counts: JSON.parse(bytes.toString('utf8', 0, start)) as RowCounts,
      lines: bytes.subarray(start),
    };
  }

  clear(): void {
    removeLike(this.chunks, /^(\d+(\.partial)?|merged)$/);
    if (existsSync(this.chunks) && readdirSync(this.chunks).length === 0) rmdirSync(this.chunks);
  }
}
