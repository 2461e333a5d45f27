import { stringify } from 'yaml';
import { counted } from '../base/counted.js';
import { BUILT_FROM_KEY, builtFromLines } from '../data/lexicon/built-from.js';
import { contextsOf } from '../data/lexicon/contexts.js';
import { readLexicons } from '../data/lexicon/lexicon.js';
import { type Proposal, proposeWords } from '../data/lexicon/log-odds.js';
import { lexiconFiles } from '../data/lexicon/names.js';
import { reportNotes } from '../data/rows/notes.js';
import { InputError } from '../errors.js';
import { notify } from '../events.js';
import { requireWritable, writeOutFile } from '../io/out-file.js';
import { csvLines } from '../io/table/write.js';
import type { Config } from '../run/config.js';
import { resolveConfig } from '../run/resolve-config.js';
import { givenSettings } from '../train/options.js';
import { readDatasets } from '../train/prepare/datasets.js';
import { assignTexts, partition } from '../train/prepare/holdout.js';
import type { TrainingSources } from './sources.js';

export interface BuildLexiconOptions extends Omit<TrainingSources, 'encoder'> {
  /** Dictionaries whose entries are not proposed again. */
  lexicon?: string[];
  /** The most words of each polarity; 300 by default. */
  size?: number;
  /** A file to write: lists if it is named .json or .yaml, and otherwise CSV with the evidence. */
  out?: string;
  overwrite?: boolean;
}

export interface BuiltLexicon {
  /** Strongest first. */
  words: Proposal[];
  /** The texts that chose the words, and those kept back because they validate. */
  texts: number;
  heldOut: number;
  /** The hashes of the texts that chose the words. */
  builtFrom: string[];
}

export function proposalsCsv(words: Proposal[], builtFrom: string[]): string {
  const rows = [
    ...words.map((proposal) => ({ ...proposal, z: Number(proposal.z.toFixed(2)) })),
    ...builtFromLines(builtFrom).map((word) => ({ word })),
  ];
  return [...csvLines(rows, { columns: ['word', 'category', 'z', 'texts', 'otherTexts'] })].join('');
}

function requireOutFile(out: string, { data, lexicon }: Config, options: BuildLexiconOptions): void {
  if (/\.(xlsx|parquet|tsv)$/i.test(out)) throw new InputError(`${out}: name the file .csv, .json or .yaml.`);
  // Only new words are written, so a dictionary that it replaced would lose its own.
  const inputs = [data.train, data.validation, options.config, lexiconFiles(lexicon)];
  requireWritable(out, { inputs, overwrite: options.overwrite });
}

function save(file: string, { words, builtFrom }: BuiltLexicon): void {
  const listOf = (wanted: string): string[] =>
    words.filter(({ category }) => category === wanted).map(({ word }) => word);
  const lists = {
    positive: listOf('positive'),
    negative: listOf('negative'),
    [BUILT_FROM_KEY]: builtFromLines(builtFrom),
  };
  // The byte order mark makes a spreadsheet read Chinese as UTF-8.
  let content = `\uFEFF${proposalsCsv(words, builtFrom)}`;
  if (/\.json$/i.test(file)) content = `${JSON.stringify(lists, null, 2)}\n`;
  if (/\.ya?ml$/i.test(file)) content = stringify(lists, { lineWidth: 0 });
  writeOutFile(file, content);
}

/** Proposes dictionary words from the texts that `train` would train on, given the same files and settings. */
export async function buildLexicon(options: BuildLexiconOptions): Promise<BuiltLexicon> {
  const { size = 300, out, onEvent } = options;
  const given = givenSettings(options);
  const config = resolveConfig(given);
  if (out !== undefined) requireOutFile(out, config, options);
  const { labels, ...datasets } = await readDatasets(config, options);
  const { file } = datasets.train;
  reportNotes(datasets.train, options);
  if (labels.length < 2 || !labels.some((label) => ['positive', 'negative'].includes(label))) {
    throw new InputError(
      `${file}: its labels are ${labels.slice(0, 8).join(', ')}, but words are proposed for positive or negative against the other labels. Map them to those names with --labels.`,
    );
  }
  const known = new Set(
    given.has('lexicon') ? Object.values(await readLexicons(config.lexicon, { onEvent })).flat() : [],
  );

  const seen = assignTexts(datasets, config, undefined, options);
  const room = { positive: size, negative: size };
  const words = proposeWords(contextsOf(partition(datasets, seen).training)).filter(
    ({ word, category }) => !known.has(word) && room[category]-- > 0,
  );
  const [texts, heldOut] = [seen.trained.length, datasets.validation ? 0 : seen.validation.length];
  const same = datasets.validation ? 'files' : 'file, data.splitSeed and data.validationShare';
  notify(
    onEvent,
    `Chose ${counted(words.length, 'word')} on ${counted(texts, 'text')}, leaving out the ${seen.validation.length} that validate. ` +
      (words.length === 0
        ? 'No word has enough evidence: label more texts'
        : `Train with the same ${same}, and test on other texts`),
  );
  const built = { words, texts, heldOut, builtFrom: seen.trained };
  if (out !== undefined && words.length > 0) save(out, built);
  return built;
}
