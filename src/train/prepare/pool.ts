import { counted } from '../../base/counted.js';
import { finderFor } from '../../data/entities/aliases.js';
import type { Dataset } from '../../data/rows/example.js';
import { readingOf } from '../../data/rows/reading-settings.js';
import type { RowEntity } from '../../data/rows/rows.js';
import { amongSeveral } from '../../data/rows/several-files.js';
import { knownBy, perText } from '../../data/text/same-text.js';
import { InputError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import type { Config } from '../../run/config.js';
import type { SeenTexts } from '../../run/folder.js';
import { readData, readDataFor, type Task } from '../../run/reading.js';
import type { DataOptions } from './datasets.js';
import { type Datasets, hashesOf } from './holdout.js';

// The pool is the unlabelled rows that a model may label for training.

/** Any labels in these files are not read. With `data.aliases`, the entities of rows that name none are found. */
export async function readUnlabelled(
  task: Task,
  config: Config,
  options: DataOptions,
): Promise<Pick<Datasets, 'unlabelled' | 'keptOut'>> {
  const data = config.data.unlabelled ?? options.unlabelled;
  const keepOut = config.data.keepOut ?? options.keepOut;
  if (data === undefined) {
    if (keepOut === undefined) return {};
    throw new InputError('--keep-out keeps texts out of --unlabelled. Give both, or neither.');
  }
  const reading = amongSeveral({ ...readingOf(config.data), labelled: false, onEvent: options.onEvent });
  const aliases = await finderFor(reading);
  const entities = (text: string): RowEntity[] =>
    aliases!.find(text).map(({ name, spans }) => ({ entity: name, spans }));
  // The labelled files' header names a label column, which would put the others in the wrong places here.
  const ofPool = {
    ...reading,
    header: undefined,
    aliases,
    entities: aliases && !task.wholeText ? entities : undefined,
  };
  return {
    unlabelled: await readDataFor(task, data, ofPool),
    keptOut: keepOut === undefined ? undefined : await readData(keepOut, { ...reading, wholeText: true }),
  };
}

/** Each row once, unless one of the `taken` hashes is its text's. */
export function untakenRows(unlabelled: Dataset, taken: string[]): Dataset['examples'] {
  const isTaken = perText(unlabelled.examples, knownBy(taken));
  const hashes = hashesOf(unlabelled);
  const met = new Set<string>();
  return unlabelled.examples.filter(({ entity, spans }, row) => {
    const target = `${hashes[row]} ${spans[0]!.start} ${entity}`;
    return !isTaken[row] && !met.has(target) && met.add(target);
  });
}

/** The unlabelled rows, but for those whose texts have labels, validate or are kept for a test. */
export function poolOf(
  { train, validation, unlabelled, keptOut }: Datasets,
  seen: SeenTexts,
): Dataset['examples'] {
  if (!unlabelled) return [];
  const others = [train, validation, keptOut].flatMap((dataset) => (dataset ? hashesOf(dataset) : []));
  return untakenRows(unlabelled, [...others, ...seen.validation, ...seen.earlierValidation]);
}

/**
 * All of the pool counts as trained on, whichever rows the filter keeps. Were only those left out of a test, its
 * score would be of the hardest rows alone.
 */
export function withPoolTexts(datasets: Datasets, seen: SeenTexts, { onEvent }: Observed): SeenTexts {
  const { unlabelled } = datasets;
  if (!unlabelled) return seen;
  const examples = poolOf(datasets, seen);
  const [{ file }, left] = [unlabelled, unlabelled.examples.length - examples.length];
  const causes = 'repeats, or have texts that are labelled, validate or are kept out';
  if (examples.length === 0) {
    const cause =
      left > 0
        ? `its rows are all ${causes}`
        : `no row can be used (${unlabelled.unusable[0]?.cause ?? 'no entity was found'})`;
    throw new InputError(`${file}: ${cause}. Give other texts with --unlabelled.`);
  }
  if (left > 0) notify(onEvent, `${file}: left out ${counted(left, 'row')} that are ${causes}`);
  return {
    ...seen,
    trained: [...new Set([...seen.trained, ...hashesOf({ ...unlabelled, examples })])].sort(),
  };
}
