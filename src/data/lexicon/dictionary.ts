import { groupBy } from '../../base/group-by.js';
import { quoted } from '../../base/lists.js';
import { InputError } from '../../errors.js';
import { inputError } from '../../io/table/entry.js';
import { findMisspelling } from '../rows/labels.js';
import type { BuiltFrom } from './built-from.js';
import { type DictionaryOptions, readContents } from './contents.js';
import {
  type DictionaryNote,
  entryKey,
  isPolarity,
  type Listing,
  POLARITIES,
  type Polarity,
} from './listing.js';
import { parseName } from './names.js';
import { LOUGHRAN_MCDONALD, type Published, recognise } from './published.js';

/** One file's words and phrases, in lower case. */
export interface Dictionary extends BuiltFrom {
  /** Every category of the file, with all that it lists there, in any sense. An entry may be in several. */
  categories: Map<string, Set<string>>;
  /** How many times the file lists something in each category, repeats included. */
  listed: Record<string, number>;
  /** For a file of scores, such as VADER's. Of an entry's several scores, the last. */
  valences: Map<string, number>;
  /** What the model takes: each entry's one polarity. */
  polarities: Map<string, Polarity>;
  /** The published lists that it holds. */
  published: Published[];
  notes: DictionaryNote[];
}

const WILDCARD = /^\p{L}{2,}\*$/u;
/** Tags of the General Inquirer that only look like polarities. */
const INQUIRER_LOOKALIKES = ['pos', 'negate'];

/** A slip would make a category of its own, whose words the model never sees. */
function refuseSlips(file: string, listings: Listing[], categories: Iterable<string>): void {
  const others = [...categories].filter((category) => !INQUIRER_LOOKALIKES.includes(category));
  const slip = findMisspelling([...POLARITIES, ...others]);
  if (!slip) return;
  const { place } = listings.find(({ category }) => category === slip.wrong)!;
  throw inputError(
    file,
    place,
    `the category ${quoted(slip.wrong)} looks like a slip for "${slip.right}". Correct it.`,
  );
}

/** Copies of Loughran and McDonald's list went through a Dutch spreadsheet, which translated the word FALSE. */
function restoreFalse(listings: Listing[], notes: DictionaryNote[]): void {
  for (const listing of listings.filter(({ entry }) => entry === 'ONWAAR')) {
    notes.push({
      kind: 'mended',
      place: listing.place,
      entry: listing.entry,
      cause: 'read as FALSE, which a spreadsheet translated',
    });
    listing.entry = 'FALSE';
  }
}

function categoriesOf(listings: Listing[]): Dictionary['categories'] {
  const groups = [...groupBy(listings, ({ category }) => category)];
  return new Map(
    groups.map(([category, members]) => [category, new Set(members.map(({ entry }) => entryKey(entry)))]),
  );
}

/** The polarity of one entry, given all the listings that state one. Where they disagree, it has none. */
function settle(listings: Listing[], notes: DictionaryNote[]): Polarity | undefined {
  const note = (kind: DictionaryNote['kind'], { place, entry }: Listing, cause: string): void =>
    void notes.push({ kind, place, entry, cause });
  const common = listings.filter(({ rareSense }) => !rareSense);
  const [first] = common;
  for (const listing of listings.filter(({ rareSense }) => rareSense)) {
    if (listing.category === first?.category)
      note('repeat', listing, `another sense is ${listing.category} too`);
    else note('rare sense', listing, `it is ${listing.category} only in a sense that is not its commonest`);
  }
  if (!first) return undefined;
  const rival = common.find(({ category }) => category !== first.category);
  for (const listing of common) {
    const other = listing.category === first.category ? rival : first;
    if (other)
      note('conflict', listing, `it is ${listing.category} here and ${other.category} at ${other.place}`);
    else if (WILDCARD.test(listing.entry))
      note('wildcard', listing, 'entries match whole words, so list its forms');
    else if (listing !== first) note('repeat', listing, `it repeats ${first.place}`);
  }
  return rival || WILDCARD.test(first.entry) ? undefined : (first.category as Polarity);
}

/** The scores of lower-case entries go last, as VADER looks words up in lower case. */
function valencesOf(listings: Listing[]): Dictionary['valences'] {
  const scored = listings.filter(({ valence }) => valence !== undefined);
  const ordered = [...scored, ...scored.filter(({ entry }) => entry === entry.toLowerCase())];
  return new Map(ordered.map(({ entry, valence }) => [entryKey(entry), valence!]));
}

/** Reads a dictionary in any supported form: a path, `CATEGORY=PATH` for a plain list, or a built-in's name. */
export async function readDictionary(name: string, options: DictionaryOptions = {}): Promise<Dictionary> {
  const { file } = parseName(name);
  const { listings, notes, builtFrom = [] } = await readContents(name, options);
  if (listings.length === 0)
    throw new InputError(`${file}: it has no words in any category. Add some, or leave it out.`);
  let categories = categoriesOf(listings);
  refuseSlips(file, listings, categories.keys());
  const published = recognise(categories);
  if (published.some((list) => list.name === LOUGHRAN_MCDONALD)) {
    restoreFalse(listings, notes);
    categories = categoriesOf(listings);
  }

  const polarities = new Map<string, Polarity>();
  const polar = listings.filter(({ category }) => isPolarity(category));
  for (const [entry, stated] of groupBy(polar, (listing) => entryKey(listing.entry))) {
    const polarity = settle(stated, notes);
    if (polarity) polarities.set(entry, polarity);
  }
  const listed = [...groupBy(listings, ({ category }) => category)].map(
    ([category, { length }]) => [category, length] as const,
  );
  return {
    file,
    categories,
    listed: Object.fromEntries(listed),
    valences: valencesOf(listings),
    polarities,
    published,
    notes,
    builtFrom,
  };
}
