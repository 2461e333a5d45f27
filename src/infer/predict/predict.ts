import { NoteCount } from '../../data/rows/notes.js';
import { readingOf } from '../../data/rows/reading-settings.js';
import type { ReadOptions } from '../../data/rows/rows.js';
import { notify } from '../../events.js';
import { collect } from '../../io/table/peek.js';
import { streamDataFor } from '../../run/reading.js';
import { finderFor } from '../../data/entities/aliases.js';
import type { Aliases } from '../../data/entities/name-finder.js';
import { toBeFound } from '../find/find.js';
import { requireTagger } from '../find/mentions.js';
import type { Model } from '../model.js';
import { borrowModel, type ScoringOptions } from '../options.js';
import { type InputChunk, scoreChunks } from './chunks.js';
import { type Prediction, predictionsOf } from './prediction.js';

export type { Prediction };

export interface PredictOptions extends ScoringOptions {
  /** Besides giving the other names of the rows' entities, it finds the entities of rows that name none. */
  aliases?: Aliases;
  /** Has the model find the entities of rows that name none. `aliases` then only give them their canonical names. */
  findEntities?: boolean;
}

/** Whether the entities may be looked for, so that predictions say where they are. */
export const hasMentions = ({ aliases, findEntities }: PredictOptions): boolean =>
  aliases !== undefined || findEntities === true;

/**
 * The rows to predict for. Notices about them come at the input's end. A chunk that is not wanted is neither
 * searched for entities nor counted in those.
 */
export async function* inputChunks(
  model: Model,
  options: PredictOptions,
  isWanted: (chunk: number) => boolean = () => true,
): AsyncGenerator<InputChunk> {
  const { data, findEntities, onEvent, signal } = options;
  if (findEntities) requireTagger(model.parts);
  const finder = await finderFor(options);
  const mended = new NoteCount();
  const counts = { rows: 0, found: 0, texts: 0, without: 0 };
  let [number, from, to] = [0, 0, 0];
  const byAliases: ReadOptions['entities'] =
    finder &&
    ((text) => {
      if (!isWanted(number)) return [];
      const found = finder.find(text);
      counts.texts++;
      counts.found += found.length;
      if (found.length === 0) counts.without++;
      return found.map(({ name, spans }) => ({ entity: name, spans }));
    });
  const onRead = (share: number): void => void (to = share);
  const entities = findEntities ? (text: string) => [toBeFound(text)] : byAliases;
  const reading = { labelled: false, ...readingOf(options), aliases: finder, entities, onEvent, onRead };
  for await (const chunk of streamDataFor(model.parts.task, data, reading)) {
    signal?.throwIfAborted();
    if (isWanted(number)) {
      mended.add(chunk.file, chunk.repaired);
      counts.rows += chunk.examples.length;
    }
    yield { ...chunk, number, extent: { from, to }, ...(findEntities && { search: { finder } }) };
    [number, from] = [number + 1, to];
  }
  mended.report('mended', options);
  if (!finder || findEntities) return;
  const { rows, found, texts, without } = counts;
  const named = rows > found ? `. ${rows - found} rows named their own entity` : '';
  const message = `Found ${found} entities in ${texts} texts; ${without} texts name none and give no row${named}`;
  notify(onEvent, message);
}

/** `streamPredictions`, a few thousand rows at a time. */
export async function* predictChunks(options: PredictOptions): AsyncGenerator<Prediction[]> {
  const { model, release } = await borrowModel(options.model, options);
  try {
    for await (const scored of scoreChunks(model, inputChunks(model, options), options)) {
      yield predictionsOf(model.labels, scored, hasMentions(options));
    }
  } finally {
    release();
  }
}

/** `predict` in constant memory. It scores no further ahead than the chunk that is being taken. */
export async function* streamPredictions(options: PredictOptions): AsyncGenerator<Prediction> {
  for await (const predictions of predictChunks(options)) yield* predictions;
}

/** One prediction for each row, in input order. A row that cannot be scored keeps its place and has an `error`. */
export async function predict(options: PredictOptions): Promise<Prediction[]> {
  return (await collect(predictChunks(options))).flat();
}
