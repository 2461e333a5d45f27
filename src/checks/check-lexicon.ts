import { passagesOf } from '../data/batch/shape.js';
import type { Target } from '../data/batch/targets.js';
import type { Dictionary } from '../data/lexicon/dictionary.js';
import { type Lexicon, POLARITIES, type Polarity } from '../data/lexicon/lexicon.js';
import type { DictionaryNote } from '../data/lexicon/listing.js';
import { mergeDictionaries, noteCounts, type Override, toLexicon } from '../data/lexicon/merge.js';
import { notify } from '../events.js';
import { Category } from '../models/inputs.js';
import { resolveConfig } from '../run/resolve-config.js';
import { givenSettings } from '../train/options.js';
import { readDatasets } from '../train/prepare/datasets.js';
import { checkTokens } from '../train/prepare/inspect/tokens.js';
import { openReader, type TrainingSources } from './sources.js';

export interface CheckLexiconOptions extends TrainingSources {
  lexicon: string[];
}

type ByPolarity = Record<Polarity, number>;

export interface DictionaryReport extends Pick<Dictionary, 'file' | 'published'> {
  /** For each of the file's categories, how many times it lists an entry there, and how many different ones. */
  categories: Record<string, { listed: number; distinct: number }>;
  /** What the model takes from it. */
  entries: ByPolarity;
  /** The number of notes of each kind. */
  counts: Record<string, number>;
  /** All but those on words in no category, which are most of a master dictionary. */
  notes: DictionaryNote[];
}

/** The counts at its top level are those of the merged dictionary. */
export interface LexiconReport extends ByPolarity {
  files: DictionaryReport[];
  overrides: Override[];
  /** Entries that the encoder cannot read; null without an encoder or data. */
  unreadable: string[] | null;
  /** The share of the texts that hold an entry, and one of each polarity; null without data. */
  coverage: (ByPolarity & { any: number }) | null;
}

const byPolarity = (valueOf: (polarity: Polarity) => number): ByPolarity =>
  Object.fromEntries(POLARITIES.map((polarity) => [polarity, valueOf(polarity)])) as ByPolarity;

const sizesOf = (lexicon: Lexicon): ByPolarity => byPolarity((polarity) => lexicon[polarity].length);

function describe(dictionary: Dictionary): DictionaryReport {
  const { file, published, categories, listed, polarities, notes } = dictionary;
  const sizes = [...categories].map(
    ([name, { size }]) => [name, { listed: listed[name]!, distinct: size }] as const,
  );
  return {
    file,
    published,
    categories: Object.fromEntries(sizes),
    entries: sizesOf(toLexicon(polarities)),
    counts: noteCounts(dictionary),
    notes: notes.filter(({ kind }) => kind !== 'no category'),
  };
}

function coverageOf(targets: Target[]): ByPolarity {
  const passages = passagesOf(targets);
  return byPolarity(
    (polarity) =>
      passages.filter(({ categories }) => categories.includes(Category[polarity])).length /
      Math.max(1, passages.length),
  );
}

/** Says what dictionaries hold, and what the model would get from them together. */
export async function checkLexicon(options: CheckLexiconOptions): Promise<LexiconReport> {
  const { onEvent } = options;
  const given = givenSettings(options);
  const config = resolveConfig(given);
  const hasData = (config.data.train ?? options.data) !== undefined;
  // With data, the encoding is the data's, as it is in training.
  const encoding = hasData ? undefined : config.data.encoding;
  const { dictionaries, lexicon, overrides } = await mergeDictionaries(config.lexicon, { encoding, onEvent });
  const datasets = hasData ? await readDatasets(config, options) : undefined;
  const reader =
    hasData || given.has('encoder.name') ? await openReader(config, lexicon, options) : undefined;
  const tokens = reader && datasets && (await checkTokens(datasets.train, reader));
  if (tokens?.refusal) notify(onEvent, tokens.refusal);
  return {
    ...sizesOf(lexicon),
    files: dictionaries.map(describe),
    overrides,
    unreadable: reader?.preprocessor.matcher.dropped ?? null,
    coverage: tokens ? { any: tokens.report.coverage, ...coverageOf(tokens.targets) } : null,
  };
}
