import { type BuiltFrom, requireUnseenByDictionaries } from '../../data/lexicon/built-from.js';
import type { Dataset, RowNote } from '../../data/rows/example.js';
import { splitByText } from '../../data/split.js';
import {
  BY_WORDS,
  knownBy,
  perText,
  type Sameness,
  samenessOf,
  textHash,
} from '../../data/text/same-text.js';
import { InputError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import type { Config } from '../../run/config.js';
import type { SeenTexts } from '../../run/folder.js';

export interface Datasets {
  train: Dataset;
  validation?: Dataset;
  unlabelled?: Dataset;
  /** Its texts are kept out of `unlabelled`. */
  keptOut?: Dataset;
}

type Examples = Dataset['examples'];

const NOTHING_SEEN: SeenTexts = { trained: [], validation: [], earlierValidation: [] };
const knownHashes = new WeakMap<Examples, string[]>();

/** What any of several models has seen. */
export function seenByAny(models: (SeenTexts | undefined)[]): SeenTexts {
  const all = (kind: keyof SeenTexts): string[] => models.flatMap((seen) => seen?.[kind] ?? []);
  return {
    trained: all('trained'),
    validation: all('validation'),
    earlierValidation: all('earlierValidation'),
  };
}

/** The hash of each example's text. Splitting, partitioning and the checks all ask, and it is worked out once. */
export function hashesOf({ examples }: Dataset, sameness = BY_WORDS): string[] {
  if (sameness !== BY_WORDS) return perText(examples, sameness.hash);
  if (!knownHashes.has(examples)) knownHashes.set(examples, perText(examples, sameness.hash));
  return knownHashes.get(examples)!;
}

function examplesWhere(dataset: Dataset, sameness: Sameness, isWanted: (hash: string) => boolean): Examples {
  const hashes = hashesOf(dataset, sameness);
  return dataset.examples.filter((_, row) => isWanted(hashes[row]!));
}

/** An earlier run's hashes and, where those are of spellings, today's of the texts here that they stand for. */
function withTextHashes(hashes: string[], { train, validation }: Datasets): string[] {
  if (samenessOf(hashes) === BY_WORDS) return hashes;
  const isKnown = knownBy(hashes);
  const known = [...train.examples, ...(validation?.examples ?? [])].filter(({ text }) => isKnown(text));
  return [...hashes, ...perText(known, textHash)];
}

/** Texts that an earlier run trained on cannot validate this one; those that validated it do so again. */
function heldOut(
  dataset: Dataset,
  { validationShare, splitSeed }: Config['data'],
  earlier: Omit<SeenTexts, 'earlierValidation'>,
  sameness: Sameness,
): Set<string> {
  if (validationShare === 0) return new Set();
  const hashes = hashesOf(dataset, sameness);
  const trained = new Set(earlier.trained);
  const validated = new Set(earlier.validation.filter((hash) => !trained.has(hash)));
  // Unless that would leave nothing to train on.
  if (hashes.every((hash) => validated.has(hash))) validated.clear();
  const isFresh = (hash: string): boolean => !trained.has(hash) && !validated.has(hash);
  const fresh = examplesWhere(dataset, sameness, isFresh);
  const shares = [1 - validationShare, validationShare];
  const held = new Set(splitByText(fresh, shares, splitSeed, sameness, hashes.filter(isFresh))[1]);
  return new Set(hashes.filter((hash, row) => validated.has(hash) || held.has(dataset.examples[row]!)));
}

/** Which texts train and which validate, even if that leaves a validation file with none. No text does both. */
export function divideTexts(
  datasets: Datasets,
  config: Config,
  earlier = NOTHING_SEEN,
  sameness = BY_WORDS,
): SeenTexts {
  const { train, validation } = datasets;
  const comparable = (hashes: string[]): string[] =>
    sameness === BY_WORDS ? withTextHashes(hashes, datasets) : hashes;
  const before = { trained: comparable(earlier.trained), validation: comparable(earlier.validation) };
  const held = validation ? new Set<string>() : heldOut(train, config.data, before, sameness);
  const trained = new Set([
    ...before.trained,
    ...hashesOf(train, sameness).filter((hash) => !held.has(hash)),
  ]);
  const validating = validation
    ? new Set(hashesOf(validation, sameness).filter((hash) => !trained.has(hash)))
    : held;
  return {
    trained: [...trained],
    validation: [...validating],
    earlierValidation: [...new Set([...earlier.earlierValidation, ...earlier.validation])].sort(),
  };
}

export function sharingRefusal({ validation }: Datasets, seen: SeenTexts): string | undefined {
  if (!validation || seen.validation.length > 0) return undefined;
  return `${validation.file}: every text is also a training text. Give other texts, or leave --validation out.`;
}

/** The rows of the validation file whose texts train, each with where to find the other copy. */
export function sharedRows({ train, validation }: Datasets, seen: SeenTexts): RowNote[] {
  if (!validation) return [];
  const [held, sameness] = [new Set(seen.validation), samenessOf(seen.validation)];
  const hashes = hashesOf(validation, sameness);
  const places = new Map(hashes.filter((hash) => !held.has(hash)).map((hash) => [hash, '']));
  for (const [row, hash] of hashesOf(train, sameness).entries()) {
    if (places.get(hash) === '') places.set(hash, `${train.file}, ${train.examples[row]!.place}`);
  }
  return validation.examples.flatMap(({ index, place, fields }, row) => {
    const other = places.get(hashes[row]!);
    if (other === undefined) return [];
    return {
      index,
      place,
      fields,
      cause: `its text is also a training text (${other || 'of an earlier run'})`,
    };
  });
}

/** Decides which texts train and which validate, and refuses a validation file with no text of its own. */
export function assignTexts(
  datasets: Datasets,
  config: Config,
  earlier = NOTHING_SEEN,
  { onEvent }: Observed = {},
  sameness = BY_WORDS,
): SeenTexts {
  const seen = divideTexts(datasets, config, earlier, sameness);
  const refusal = sharingRefusal(datasets, seen);
  if (refusal) throw new InputError(refusal);
  const { length } = sharedRows(datasets, seen);
  if (length > 0) {
    const message = `${datasets.validation!.file}: set aside ${length} rows whose texts are also training texts`;
    notify(onEvent, message);
  }
  // A run stores them in order.
  return { ...seen, trained: seen.trained.sort(), validation: seen.validation.sort() };
}

/** A text that chose a dictionary's words has taught the model, so it counts as trained on and cannot validate. */
export function withDictionaryTexts(
  datasets: Datasets,
  seen: SeenTexts,
  dictionaries: BuiltFrom[],
): SeenTexts {
  const texts = dictionaries.flatMap(({ builtFrom }) => builtFrom);
  if (texts.length === 0) return seen;
  requireUnseenByDictionaries(dictionaries, partition(datasets, seen).validation);
  return { ...seen, trained: [...new Set([...seen.trained, ...texts])].sort() };
}

/** The examples on each side. They follow from the stored hashes, so a resumed run has the same ones. */
export function partition(datasets: Datasets, seen: SeenTexts): Record<'training' | 'validation', Examples> {
  const [held, sameness] = [new Set(seen.validation), samenessOf(seen.validation)];
  return {
    training: examplesWhere(datasets.train, sameness, (hash) => !held.has(hash)),
    validation: examplesWhere(datasets.validation ?? datasets.train, sameness, (hash) => held.has(hash)),
  };
}
