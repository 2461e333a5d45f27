import { statSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { attempt } from '../../errors.js';
import { sum } from '../../stats/summary.js';
import { openThreads } from '../threads.js';
import readFile, { type FileJob, type Read } from './read.js';

/** A smaller file is read sooner than it is sent. */
const LEAST_FILE_BYTES = 100_000;
/** A thread has to start and warm up, which takes about as long as reading half of this. */
const BYTES_A_THREAD = 30e6;
/** More would only wait for the caller, who counts the words. */
const MOST_THREADS = 4;

export interface FileReader {
  /** To be called for each of the files in turn. */
  read(file: string): Promise<Read>;
  close(): Promise<void>;
}

/** If it has none, reading it gives the cause. */
const sizeOf = (file: string): number => attempt(() => statSync(file).size) ?? 0;

/** Reads the large files of a large corpus on other threads, a few ahead of the caller. */
export async function openReader(files: string[], options: Omit<FileJob, 'file'>): Promise<FileReader> {
  const jobOf = (file: string): FileJob => ({ file, section: options.section, encoding: options.encoding });
  const large = files.filter((file) => sizeOf(file) >= LEAST_FILE_BYTES);
  const cores = availableParallelism();
  const worthwhile = Math.floor(sum(large.map(sizeOf)) / BYTES_A_THREAD);
  const threads = cores > 1 && large.length > 1 ? Math.min(cores, MOST_THREADS, worthwhile) : 0;
  const pool = threads > 0 ? await openThreads('studies/filings/read.js', threads) : undefined;
  const started = new Map<string, Promise<Read>>();
  let next = 0;
  return {
    read(file) {
      for (; pool && next < large.length && started.size <= 2 * threads; next++) {
        const read = pool.run(jobOf(large[next]!)) as Promise<Read>;
        // A failure is thrown when its file's turn comes, if it does.
        read.catch(() => undefined);
        started.set(large[next]!, read);
      }
      const read = started.get(file) ?? readFile(jobOf(file));
      started.delete(file);
      return read;
    },
    close: async () => pool?.destroy(),
  };
}
