import { groupBy } from '../../base/group-by.js';
import type { Target } from '../../data/batch/targets.js';
import type { FoundEntity } from '../../data/entities/name-finder.js';
import type { Dataset, Example, Origin } from '../../data/rows/example.js';
import { codePointLength } from '../../data/text/spans.js';
import type { RowEntity } from '../../data/rows/rows.js';
import { usableTargets } from '../../run/reading.js';
import type { ModelParts } from '../engines/engine.js';
import { scoreWindows, type TargetScores } from '../windows.js';
import { type Mention, searchTexts } from './mentions.js';

type Row = Example & Origin;

/** Makes entities of the mentions that were found in a text. */
type Naming = (mentions: Mention[], text: string) => FoundEntity[];

/** Characters searched at a time. The encoder's output for them is held until their entities are scored. */
const SLICE = 2 ** 15;

/** Holds a row's place until its text is searched. No row that names an entity has an empty name. */
export const toBeFound = (text: string): RowEntity => ({
  entity: '',
  spans: [{ start: 0, end: codePointLength(text) }],
});

const isToBeFound = ({ entity }: Example): boolean => entity === '';

function slicesOf(rows: Row[]): Row[][] {
  let characters = 0;
  return [...groupBy(rows, ({ text }) => Math.floor((characters += text.length) / SLICE)).values()];
}

/**
 * Scores a chunk whose rows `toBeFound` stand for the entities of their texts. It gives the chunk that the reader would
 * have, had it known them. `onProgress` gets the entities scored, and the share of the rows that is done.
 */
export async function findAndScore<Chunk extends Dataset>(
  model: ModelParts,
  given: Chunk,
  naming: Naming,
  { signal, onProgress }: { signal?: AbortSignal; onProgress?: (entities: number, share: number) => void },
): Promise<{ chunk: Chunk; targets: Target<Row>[]; scores: TargetScores[] }> {
  const chunk = {
    ...given,
    unusable: given.unusable.map((note) => ({ ...note })),
    withoutEntities: [] as Omit<Origin, 'index'>[],
  };
  const [targets, scores]: [Target<Row>[], TargetScores[]] = [[], []];
  let done = 0;
  for (const slice of slicesOf(given.examples)) {
    const texts = [...new Set(slice.filter(isToBeFound).map(({ text }) => text))];
    const searches = new Map(
      (await searchTexts(model, texts, signal)).map((search, at) => [texts[at]!, search]),
    );
    const rows = slice.flatMap((row) => {
      const mentions = isToBeFound(row) && searches.get(row.text)!.mentions;
      // An unreadable text keeps its stand-in, which gets the error.
      if (!mentions) return { ...row };
      if (mentions.length === 0) chunk.withoutEntities.push(row);
      return naming(mentions, row.text).map(({ name: entity, spans }) => ({
        ...row,
        entity,
        spans,
        fields: { ...row.fields, entity },
      }));
    });
    const usable = await usableTargets(chunk, model.preprocessor, rows);
    for (const { passage, example } of usable) passage.states = searches.get(example.text)?.states;
    for (const own of await scoreWindows(model.engine, model.task.labels, usable, { signal }))
      scores.push(own);
    for (const target of usable) {
      target.passage.states = undefined;
      targets.push(target);
    }
    onProgress?.(targets.length, (done += slice.length) / given.examples.length);
  }

  chunk.examples = targets.map(({ example }) => example);
  const byIndex = (a: Origin, b: Origin): number => a.index - b.index;
  [...chunk.examples, ...chunk.unusable.sort(byIndex)]
    .sort(byIndex)
    .forEach((row, index) => (row.index = index));
  return { chunk, targets, scores };
}
