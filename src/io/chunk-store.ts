import { hash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, rmdirSync, rmSync, statSync } from 'node:fs';
import { appendFile, open, readFile, truncate } from 'node:fs/promises';
import { join } from 'node:path';
import { z } from 'zod';
import { attempt, InputError } from '../errors.js';
import { writeAtomically } from './files.js';
import { jsonLines } from './json-lines.js';
import { filesLike, removeLike } from './own-files.js';

/** Where a chunk's output lies, and its hash if it has one. */
export type StoredChunk = { file: string; start: number; bytes: number; output?: string };

const outputSchema = z.object({ bytes: z.int().min(0), output: z.string().optional() });

/** Fewer bytes come if the file ends first. */
export async function readChunk({ file, start, bytes }: StoredChunk): Promise<Buffer> {
  const handle = await open(file);
  const read = await handle.read(Buffer.allocUnsafe(bytes), 0, bytes, start).finally(() => handle.close());
  return read.buffer.subarray(0, read.bytesRead);
}

/**
 * The output of a long job as it grows, so that the job can go on after being cut off at any point of any write.
 * Chunks lie end to end in one file, and a journal has a line of `Facts` for each. A chunk counts if both are whole.
 * - `hashed` syncs nothing, and shows that by the output's hash.
 * - `synced` puts the output on the disk first, so that other processes can trust the journal alone.
 * - `inline` is for chunks that are one line of JSON with their facts in it. The file is its own journal.
 */
export class ChunkStore<Facts extends object> {
  entries: (Facts & StoredChunk)[] = [];
  readonly files: { lines: string; journal: string };
  /** How many of the earlier job's chunks have been asked for and found. */
  private reused = 0;

  constructor(
    lines: string,
    private readonly facts: z.ZodType<Facts>,
    private readonly kind: 'hashed' | 'synced' | 'inline',
  ) {
    this.files = { lines, journal: kind === 'inline' ? lines : `${lines}.journal` };
  }

  /** Takes up the intact chunks that an earlier job left, and changes no file. */
  async recover(): Promise<this> {
    this.entries = [];
    if (!Object.values(this.files).every(existsSync)) return this;
    const journal = await readFile(this.files.journal);
    // A shared file system may answer `stat` from its cache, but asks again when the file is opened.
    const lines = await open(this.files.lines);
    const { size } = await lines.stat().finally(() => lines.close());
    for (let at = 0, next: number; at < journal.length; at = next) {
      next = journal.indexOf('\n', at) + 1 || journal.length + 1;
      const entry = this.parse(journal.toString('utf8', at, next), next - at);
      if (!entry || entry.start + entry.bytes > size) break;
      if (this.kind === 'hashed' && hash('sha256', await readChunk(entry)) !== entry.output) break;
      this.entries.push(entry);
    }
    return this;
  }

  /**
   * To call for each chunk in order. It gives the earlier job's while they have the same `sources`. From the first that
   * does not, the rest are dropped, which needs `overwrite`. Without `sources` it drops whatever is left.
   */
  async reuse(
    sources: Partial<Facts> | undefined,
    { overwrite, describe }: { overwrite?: boolean; describe: (different: Facts) => string },
  ): Promise<StoredChunk | undefined> {
    if (this.reused === Infinity) return undefined;
    const entry = this.entries[this.reused];
    const names = Object.keys(sources ?? {}) as (keyof Facts)[];
    if (entry && sources && names.every((name) => entry[name] === sources[name]))
      return this.entries[this.reused++];
    const fix = 'Run that job again to finish it, or pass --overwrite to give it up.';
    if (entry && !overwrite)
      throw new InputError(`${this.files.lines} holds ${describe(entry)} differed. ${fix}`);
    await this.keep(this.reused);
  }

  /** Drops whatever follows the first `count` chunks. It must come before any `append`. */
  async keep(count: number): Promise<void> {
    this.entries.length = count;
    this.reused = Infinity;
    // The output first, as that may free the room for the journal.
    await appendFile(this.files.lines, '');
    await truncate(this.files.lines, this.end.start);
    const entries = this.entries.map((entry) => ({ ...entry, file: undefined, start: undefined }));
    if (this.kind !== 'inline') writeAtomically(this.files.journal, jsonLines(entries));
  }

  async append(lines: string, facts: Facts): Promise<void> {
    const [bytes, flush] = [Buffer.from(lines), this.kind === 'synced'];
    const output = this.kind === 'hashed' ? hash('sha256', bytes) : undefined;
    const entry = { ...facts, output, bytes: bytes.length };
    await appendFile(this.files.lines, bytes, { flush });
    if (this.kind !== 'inline') await appendFile(this.files.journal, `${JSON.stringify(entry)}\n`, { flush });
    this.entries.push({ ...entry, ...this.end });
  }

  remove(): void {
    for (const file of Object.values(this.files)) rmSync(file, { force: true });
  }

  /** Where the next chunk goes. */
  private get end(): { file: string; start: number } {
    const { start = 0, bytes = 0 } = this.entries.at(-1) ?? {};
    return { file: this.files.lines, start: start + bytes };
  }

  /** Undefined for a line that a kill or a full disk cut short. */
  private parse(line: string, bytes: number): (Facts & StoredChunk) | undefined {
    return attempt(() => {
      const value: unknown = JSON.parse(line);
      const output = this.kind === 'inline' ? { bytes } : outputSchema.parse(value);
      return { ...this.facts.parse(value), ...output, ...this.end };
    });
  }
}

/** A folder with a store for each shard of a job. Chunks bear their numbers, so any count of workers can go on. */
export class ShardStores<Facts extends { number: number }> {
  constructor(
    readonly folder: string,
    private readonly facts: z.ZodType<Facts>,
  ) {}

  get isEmpty(): boolean {
    return filesLike(this.folder, /^\d+$/).every((file) => !statSync(file, { throwIfNoEntry: false })?.size);
  }

  /** For the one worker that holds this shard's place, to append to. */
  async open(shard: number): Promise<ChunkStore<Facts>> {
    mkdirSync(this.folder, { recursive: true });
    const store = await new ChunkStore(join(this.folder, String(shard)), this.facts, 'synced').recover();
    await store.keep(store.entries.length);
    return store;
  }

  /** The chunks of every shard, each at its number, with holes for those that are missing. */
  async finished(): Promise<(Facts & StoredChunk)[]> {
    const stores = filesLike(this.folder, /^\d+$/).map((file) => new ChunkStore(file, this.facts, 'synced'));
    const chunks: (Facts & StoredChunk)[] = [];
    for (const { entries } of await Promise.all(stores.map((store) => store.recover())))
      for (const entry of entries) chunks[entry.number] = entry;
    return chunks;
  }

  /** A draft named `merged` goes too. */
  clear(): void {
    removeLike(this.folder, /^(\d+(\.journal)?(\.partial)?|merged)$/);
    if (existsSync(this.folder) && readdirSync(this.folder).length === 0) rmdirSync(this.folder);
  }
}
