import { NO_TOKENS, type Preprocessor, type Target, toTargets } from '../data/batch/targets.js';
import { finderFor } from '../data/entities/aliases.js';
import { Matcher } from '../data/lexicon/matching.js';
import { candidates } from '../data/rows/columns.js';
import {
  datasetFromRows,
  readDataset,
  type ReadOptions,
  type Rows,
  streamDataset,
} from '../data/rows/dataset.js';
import type { Dataset, Example, Origin, Row } from '../data/rows/example.js';
import { labelKey } from '../data/rows/labels.js';
import { amongSeveral, joinDatasets, sourcesOf } from '../data/rows/several-files.js';
import { encoderAdvice, isUnreadable, UNREADABLE } from '../data/text/readability.js';
import type { Tokens } from '../data/tokenizer/tokenizer.js';
import { InputError } from '../errors.js';
import { notify } from '../events.js';
import type { Run, RunRecord } from './folder.js';

/** What a model expects of its data. */
export type Task = Pick<RunRecord, 'labels' | 'wholeText' | 'alsoWholeTexts' | 'columns'>;

/** A file's path, or rows in memory. */
export type Data = string | readonly Row[];

/** Also the paths of several files. */
export type SeveralData = Data | readonly string[];

/** Also rows that arrive over time, or that are too many to hold. */
export type StreamedData = string | Rows;

const ONLY_WHOLE_TEXTS =
  'the model was trained on whole texts, so it cannot tell the entities of a text apart';

/** Several files become one dataset, whose rows each have their `file`. `fit` sees each before they are joined. */
export async function readData(
  data: SeveralData,
  options: ReadOptions,
  fit?: (dataset: Dataset, isFile: boolean) => void,
): Promise<Dataset> {
  const sources = sourcesOf<Data>(data);
  const finder = await finderFor(options);
  const reading = { ...(sources.length > 1 ? amongSeveral(options) : options), aliases: finder };
  const datasets: Dataset[] = [];
  for (const source of sources) {
    const isFile = typeof source === 'string';
    datasets.push(isFile ? await readDataset(source, reading) : datasetFromRows(source, reading, finder));
    fit?.(datasets.at(-1)!, isFile);
  }
  return joinDatasets(datasets);
}

export function isWholeText({ examples }: Dataset): boolean {
  return examples.length > 0 && examples.every(({ entity }) => entity === undefined);
}

type TaskOptions = Omit<ReadOptions, 'trainedColumns'>;

/** Reads data for a model that exists: with its kind of target and, if labelled, its label names. */
export async function readDataFor(task: Task, data: SeveralData, options: TaskOptions): Promise<Dataset> {
  const dataset = await readData(data, optionsFor(task, options), (part, isFile) => {
    noteIgnoredEntities(task, part, isFile, options);
    fitted(task, part, options);
  });
  // Joining gives labels their usual spellings, which an old model's need not be.
  if (dataset.parts && options.labelled) respellLabels(dataset, task.labels);
  return dataset;
}

/**
 * `readDataFor` in consecutive chunks, with no limit on size. One entry's entities are never split between two. Several
 * files come one after the other, and each chunk has the `file` that all its rows are from.
 */
export async function* streamDataFor(
  task: Task,
  data: StreamedData | readonly string[],
  options: TaskOptions,
): AsyncIterable<Dataset> {
  const sources = sourcesOf<StreamedData>(data);
  const reading = optionsFor(task, options);
  for (const source of sources) {
    let isFirst = true;
    for await (const chunk of streamDataset(source, sources.length > 1 ? amongSeveral(reading) : reading)) {
      if (isFirst) noteIgnoredEntities(task, chunk, typeof source === 'string', options);
      isFirst = false;
      yield fitted(task, chunk, options);
    }
  }
}

function optionsFor({ wholeText, columns }: Task, options: TaskOptions): ReadOptions {
  if (wholeText && options.entities)
    throw new InputError(`Entities are to be found, but ${ONLY_WHOLE_TEXTS}.`);
  return { ...options, wholeText, trainedColumns: columns };
}

function noteIgnoredEntities(
  { wholeText }: Task,
  dataset: Dataset,
  isFile: boolean,
  options: TaskOptions,
): void {
  if (!wholeText || candidates('entity', Object.keys(dataset.examples[0]?.fields ?? {}), {}).length === 0)
    return;
  if (!options.labelled && !isFile)
    throw new InputError(`An entity is named, but ${ONLY_WHOLE_TEXTS}. Leave it out.`);
  notify(options.onEvent, `${dataset.file}: ignoring the entities, as ${ONLY_WHOLE_TEXTS}`);
}

function fitted(
  { labels, wholeText, alsoWholeTexts }: Task,
  dataset: Dataset,
  { labelled }: TaskOptions,
): Dataset {
  if (!wholeText && !alsoWholeTexts && isWholeText(dataset)) {
    throw new InputError(
      `${dataset.file}: no entity is named, but the model scores entities. Give each row an entity.`,
    );
  }
  if (labelled) respellLabels(dataset, labels);
  return dataset;
}

/** Spells the dataset's labels as a model does. */
export function respellLabels(dataset: Dataset, labels: string[]): void {
  const spellings = new Map(labels.map((label) => [labelKey(label), label]));
  const twin = labels.find((label) => spellings.get(labelKey(label)) !== label);
  if (twin !== undefined) {
    throw new InputError(
      `The model has the labels "${twin}" and "${spellings.get(labelKey(twin))}", which are read as one, so it can only predict. ` +
        'To keep them apart, train anew with --labels giving each a name of its own.',
    );
  }
  for (const example of dataset.examples) {
    const known = spellings.get(labelKey(example.label!));
    if (known === undefined) {
      throw new InputError(
        `${dataset.file}, ${example.place}: the label "${example.label}" is not among those of the training data ` +
          `(${labels.join(', ')}). Use one of those, or remove the row.`,
      );
    }
    example.label = known;
  }
}

export async function preprocessorFor({ tokenizer, lexicon, record }: Run): Promise<Preprocessor> {
  const separate = record.architecture.entityPass === 'separate';
  return {
    tokenizer,
    matcher: await Matcher.build(lexicon, tokenizer),
    maxLength: record.maxLength,
    separate,
  };
}

type RowTarget = Target<Example & Origin>;

/** Moves to the dataset's unusable rows each target that vanishes in the tokenizer, or whose text has a `cause`. */
function withoutUnusable(dataset: Dataset, targets: RowTarget[], causes?: Map<string, string>): RowTarget[] {
  return targets.filter(({ tokens, example: { text, index, place, fields } }) => {
    const cause = tokens.length === 0 ? NO_TOKENS : causes?.get(text);
    if (cause) dataset.unusable.push({ index, place, fields, cause });
    return !cause;
  });
}

/** Tokenises `examples` for scoring. A model would answer even for a text that it cannot read, so none is kept. */
export async function usableTargets(
  dataset: Dataset,
  preprocessor: Preprocessor,
  examples = dataset.examples,
): Promise<RowTarget[]> {
  const causes = new Map<string, string>();
  function onTokens(text: string, tokens: Tokens): void {
    if (isUnreadable(text, tokens, preprocessor.tokenizer))
      causes.set(text, `${UNREADABLE}, so it needs a model trained with ${encoderAdvice([text])}`);
  }
  return withoutUnusable(dataset, await toTargets(examples, { ...preprocessor, onTokens }), causes);
}

/** Training keeps the few unreadable texts that its checks allow, so a stored run resumes on the same rows. */
export async function trainingTargets(dataset: Dataset, preprocessor: Preprocessor): Promise<RowTarget[]> {
  return withoutUnusable(dataset, await toTargets(dataset.examples, preprocessor));
}
