import { hash } from 'node:crypto';
import { appendFile, open, readFile, rm, truncate } from 'node:fs/promises';
import { z } from 'zod';
import { InputError } from '../../errors.js';
import { PARTIAL_SUFFIX, writeAtomically } from '../../io/files.js';
import { jsonLines } from '../../io/json-lines.js';
import { tryLock } from '../../io/lock.js';

const entrySchema = z.object({
  /** Hashes of the model with its runtime, of the chunk's rows, and of their output. */
  model: z.string(),
  input: z.string(),
  output: z.string(),
  bytes: z.int().min(0),
  rows: z.int(),
  errors: z.int(),
  firstError: z.string().optional(),
});

/** One finished chunk. */
type JournalEntry = z.infer<typeof entrySchema>;

/** Beside `out` until it is whole: the output so far, its journal, and the output in its final format. */
export function workFiles(out: string): Record<'lines' | 'journal' | 'final', string> {
  const lines = out + PARTIAL_SUFFIX;
  return { lines, journal: `${lines}.journal`, final: `${lines}.final` };
}

/** Keeps any other process from the work files of `out`, until the function that it returns is called. */
export function lockOutput(out: string): () => void {
  const unlock = tryLock({ file: `${workFiles(out).lines}.lock` });
  if (unlock) return unlock;
  throw new InputError(
    `Another job is writing ${out}. Wait for it, or choose another --out. To divide one job, give every process --shard auto.`,
  );
}

function parseEntry(line: string): JournalEntry[] {
  try {
    return [entrySchema.parse(JSON.parse(line))];
  } catch {
    return [];
  }
}

/**
 * The unfinished output of a job, as JSON Lines, and an entry for each chunk of it. Nothing need be synced: a chunk
 * counts only if its bytes still have its entry's hash, so the job can be cut off at any point of any write.
 */
export class Journal {
  entries: JournalEntry[] = [];
  readonly files: ReturnType<typeof workFiles>;

  constructor(out: string) {
    this.files = workFiles(out);
  }

  /** Takes up the intact chunks that an earlier job left, and changes no file. */
  async recover(): Promise<void> {
    let intact = 0;
    try {
      this.entries = (await readFile(this.files.journal, 'utf8')).split('\n').flatMap(parseEntry);
      for await (const bytes of this.chunks()) {
        if (hash('sha256', bytes) !== this.entries[intact]!.output) break;
        intact++;
      }
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== 'ENOENT') throw error;
    }
    this.entries.length = intact;
  }

  /** The output of each entry. */
  async *chunks(): AsyncGenerator<Buffer> {
    const file = await open(this.files.lines);
    try {
      for (const { bytes } of this.entries)
        yield (await file.read(Buffer.alloc(bytes), 0, bytes, null)).buffer;
    } finally {
      await file.close();
    }
  }

  /** Drops whatever follows the first `count` chunks. It must come before any `append`. */
  async keep(count: number): Promise<void> {
    this.entries.length = count;
    const length = this.entries.reduce((total, { bytes }) => total + bytes, 0);
    // The output first, as that may free the room for the journal.
    await appendFile(this.files.lines, '');
    await truncate(this.files.lines, length);
    writeAtomically(this.files.journal, jsonLines(this.entries));
  }

  async append(lines: string, facts: Omit<JournalEntry, 'output' | 'bytes'>): Promise<void> {
    const bytes = Buffer.from(lines);
    const entry = { ...facts, output: hash('sha256', bytes), bytes: bytes.length };
    await appendFile(this.files.lines, bytes);
    await appendFile(this.files.journal, `${JSON.stringify(entry)}\n`);
    this.entries.push(entry);
  }

  async remove(): Promise<void> {
    for (const file of Object.values(this.files)) await rm(file, { force: true });
  }
}
