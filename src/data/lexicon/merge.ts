import { counted } from '../../base/counted.js';
import { groupBy } from '../../base/group-by.js';
import { InputError } from '../../errors.js';
import type { DictionaryOptions } from './contents.js';
import { type Dictionary, readDictionary } from './dictionary.js';
import { isPolarity, type Polarity } from './listing.js';

/** Words and phrases by category. */
export type Lexicon = Record<Polarity, string[]>;

/** An entry on which a later file overruled an earlier one. */
export interface Override {
  entry: string;
  file: string;
  from: Polarity;
  to: Polarity;
}

export interface Merged {
  dictionaries: Dictionary[];
  lexicon: Lexicon;
  overrides: Override[];
}

export function toLexicon(polarities: Map<string, Polarity>): Lexicon {
  const lexicon: Lexicon = { positive: [], negative: [], neutral: [] };
  for (const [entry, polarity] of polarities) lexicon[polarity].push(entry);
  return lexicon;
}

export async function mergeDictionaries(names: string[], options: DictionaryOptions): Promise<Merged> {
  const dictionaries: Dictionary[] = [];
  const merged = new Map<string, Polarity>();
  const overrides: Override[] = [];
  for (const name of names) {
    const dictionary = await readDictionary(name, options);
    dictionaries.push(dictionary);
    for (const [entry, to] of dictionary.polarities) {
      const from = merged.get(entry) ?? to;
      if (from !== to) overrides.push({ entry, file: dictionary.file, from, to });
      merged.set(entry, to);
    }
  }
  return { dictionaries, lexicon: toLexicon(merged), overrides };
}

export function requirePolarities({ file, polarities, categories }: Dictionary): void {
  if (polarities.size > 0) return;
  throw new InputError(
    `${file}: no entry is only positive, negative or neutral, which the model needs. Its categories are ` +
      `${[...categories.keys()].slice(0, 8).join(', ')}. See why with bert-dca lexicon check.`,
  );
}

/** How many notes there are of each kind. */
export function noteCounts({ notes }: Dictionary): Record<string, number> {
  return Object.fromEntries(
    [...groupBy(notes, ({ kind }) => kind)].map(([kind, { length }]) => [kind, length]),
  );
}

/** A line for each file of which the model does not get everything as written. */
export function mergeNotices({ dictionaries, overrides }: Merged): string[] {
  return dictionaries.flatMap((dictionary) => {
    const { file, polarities, categories } = dictionary;
    const others = [...categories.keys()].filter((category) => !isPolarity(category));
    const overruled = overrides.filter((override) => override.file === file).length;
    const remarks = [
      ...Object.entries(noteCounts(dictionary)).map(([kind, count]) => `${kind}: ${count}`),
      ...(others.length > 0
        ? [`other categories, unused: ${others.length > 8 ? others.length : others.join(', ')}`]
        : []),
      ...(overruled > 0 ? [`overrules earlier files: ${overruled}`] : []),
    ];
    if (remarks.length === 0) return [];
    return `${file}: took ${counted(polarities.size, 'entry', 'entries')} (${remarks.join('; ')}). bert-dca lexicon check has the details`;
  });
}
