import { isPolarity } from '../../data/lexicon/listing.js';
import { mergeDictionaries } from '../../data/lexicon/merge.js';
import { InputError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import { type Coverage, dictionaryCoverage } from '../language/coverage.js';

/** Each category's entries, in lower case. */
export type WordLists = Map<string, Iterable<string>>;

interface Dictionaries {
  lists: WordLists;
  coverage: Coverage;
  /** Of the published lists among them. */
  credits: string[];
}

/** An entry has one polarity at most, as in training, and any number of other categories. */
export async function readWordLists(files: string[], { onEvent }: Observed): Promise<Dictionaries> {
  const { dictionaries, lexicon } = await mergeDictionaries(files, { onEvent });
  const polar = (['negative', 'positive', 'neutral'] as const).filter(
    (polarity) => lexicon[polarity].length > 0,
  );
  const lists: WordLists = new Map(polar.map((polarity) => [polarity, lexicon[polarity]]));
  for (const { file, categories, notes } of dictionaries) {
    for (const [category, entries] of categories)
      if (!isPolarity(category)) lists.set(category, [...(lists.get(category) ?? []), ...entries]);
    const [lost] = notes.filter(({ kind }) => kind === 'conflict' || kind === 'wildcard');
    const message = `${file}: some entries are left out, such as "${lost?.entry}": ${lost?.cause}. bert-dca lexicon check lists them.`;
    if (lost) notify(onEvent, message);
  }
  if (lists.size === 0)
    throw new InputError(`${files.join(', ')}: no entry can be used. See why with bert-dca lexicon check.`);
  const credits = dictionaries.flatMap(({ published }) => published.map(({ credit }) => credit));
  return { lists, coverage: dictionaryCoverage(dictionaries), credits: [...new Set(credits)] };
}
