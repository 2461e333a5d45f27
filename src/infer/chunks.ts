import { firstNotes } from '../data/builder.js';
import type { Dataset, Example, Origin, RowNote } from '../data/example.js';
import type { Target } from '../data/targets.js';
import type { Observed } from '../events.js';
import { usableTargets } from '../run/reading.js';
import type { Scores } from './engine.js';
import type { Model } from './model.js';
import type { ScoringOptions } from './options.js';
import { readAhead } from './read-ahead.js';

export interface InputChunk extends Dataset {
  /** From 0. */
  number: number;
  /** About where it lies in its file, from 0 to 1. Both are 0 if that is not known. */
  extent: { from: number; to: number };
}

export interface ScoredChunk<Chunk extends Dataset = Dataset> {
  chunk: Chunk;
  targets: Target<Example & Origin>[];
  scores: Scores[];
}

/**
 * Scores each chunk while the next is read and tokenised. No batch spans two chunks, so a chunk's scores are the
 * same to the last bit whichever others are scored with it.
 */
export async function* scoreChunks<Chunk extends Dataset & Partial<InputChunk>>(
  model: Model,
  chunks: AsyncIterable<Chunk>,
  { onEvent, signal }: Pick<ScoringOptions, 'onEvent' | 'signal'>,
): AsyncGenerator<ScoredChunk<Chunk>> {
  const { preprocessor, engine } = model.parts;
  async function* tokenised(): AsyncGenerator<Omit<ScoredChunk<Chunk>, 'scores'>> {
    for await (const chunk of chunks) yield { chunk, targets: await usableTargets(chunk, preprocessor) };
  }
  const report = (done: number, total: number, share?: number): void =>
    onEvent?.({ type: 'progress', task: 'Scoring', done, total, unit: 'entities', ...(share && { share }) });
  let scored = 0;
  // Places in the file. A resumed job starts part of the way in, and a worker's chunk stands for those it skipped.
  let start: number | undefined;
  let reached: number | undefined;
  for await (const { chunk, targets } of readAhead(tokenised())) {
    signal?.throwIfAborted();
    const { from = 0, to = 0 } = chunk.extent ?? {};
    const [first, before] = [(start ??= from), reached ?? from];
    const shareAt = (done: number): number =>
      (before + ((to - before) * done) / targets.length - first) / (1 - first);
    const scores = await engine.score(targets, {
      signal,
      onProgress: (done) => report(scored + done, Infinity, shareAt(done)),
    });
    scored += targets.length;
    reached = to;
    yield { chunk, targets, scores };
  }
  report(scored, scored);
}

/** One more than a message shows, so that it can tell that there are more. */
const NOTES_KEPT = 4;

/** Counts one kind of note through a stream, for a single notice at its end. */
export class NoteCount {
  count = 0;
  private file = '';
  private readonly first: RowNote[] = [];

  constructor(private readonly verb: string) {}

  add(file: string, notes: RowNote[]): void {
    this.file = file;
    this.count += notes.length;
    this.first.push(...notes.slice(0, NOTES_KEPT - this.first.length));
  }

  report({ onEvent }: Observed): void {
    const { file, verb, count, first } = this;
    const message = `${file}: ${verb} ${count} row${count > 1 ? 's' : ''} (${firstNotes(first)})`;
    if (count > 0) onEvent?.({ type: 'notice', message });
  }
}
