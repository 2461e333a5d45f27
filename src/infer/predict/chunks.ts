import { counted } from '../../base/counted.js';
import type { Target } from '../../data/batch/targets.js';
import type { NameFinder } from '../../data/entities/name-finder.js';
import type { Dataset, Example, Origin } from '../../data/rows/example.js';
import { notify } from '../../events.js';
import { usableTargets } from '../../run/reading.js';
import { findAndScore } from '../find/find.js';
import { byName } from '../find/naming.js';
import type { Model } from '../model.js';
import type { ScoringOptions } from '../options.js';
import { scoreWindows, type TargetScores } from '../windows.js';
import { readAhead } from './read-ahead.js';

export interface InputChunk extends Dataset {
  /** From 0. */
  number: number;
  /** About where it lies in its file, from 0 to 1. Both are 0 if that is not known. */
  extent: { from: number; to: number };
  /** Only if the model is to find the entities: the `finder` gives them canonical names. */
  search?: { finder?: NameFinder };
}

export interface ScoredChunk<Chunk extends Dataset = Dataset> {
  chunk: Chunk;
  targets: Target<Example & Origin>[];
  scores: TargetScores[];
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
    for await (const chunk of chunks)
      yield { chunk, targets: chunk.search ? [] : await usableTargets(chunk, preprocessor) };
  }
  const report = (done: number, total: number, share?: number): void =>
    onEvent?.({ type: 'progress', task: 'Scoring', done, total, unit: 'entities', ...(share && { share }) });
  let [scored, withoutEntities] = [0, 0];
  // Places in the file. A resumed job starts part of the way in, and a worker's chunk stands for those it skipped.
  let start: number | undefined;
  let reached: number | undefined;
  for await (const { chunk, targets } of readAhead(tokenised())) {
    signal?.throwIfAborted();
    const { from = 0, to = 0 } = chunk.extent ?? {};
    const [first, before] = [(start ??= from), reached ?? from];
    const onProgress = (done: number, share = done / targets.length): void =>
      report(scored + done, Infinity, (before + (to - before) * share - first) / (1 - first));
    const { search } = chunk;
    const result = search
      ? await findAndScore(model.parts, chunk, (mentions, text) => byName(mentions, text, search.finder), {
          signal,
          onProgress,
        })
      : { chunk, targets, scores: await scoreWindows(engine, model.labels, targets, { signal, onProgress }) };
    scored += result.targets.length;
    if (search) withoutEntities += result.chunk.withoutEntities!.length;
    reached = to;
    yield result;
  }
  report(scored, scored);
  if (withoutEntities > 0)
    notify(
      onEvent,
      `The model found no entity in ${counted(withoutEntities, 'text')}, for which there is no row`,
    );
}
