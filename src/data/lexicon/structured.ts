import { parse } from 'yaml';
import { quoted } from '../../base/lists.js';
import { InputError, messageOf } from '../../errors.js';
import { inputError, isObject } from '../../io/table/entry.js';
import { BUILT_FROM_KEY, hashesInLine } from './built-from.js';
import { categoryKey, type Contents, entryKey, isPolarity, type Listing } from './listing.js';
import { readPairs } from './values.js';

const SHAPE = 'a JSON or YAML dictionary has lists of words under "positive", "negative" and "neutral"';

export function looksStructured(text: string): boolean {
  return (
    /^\s*(\{\s*["\p{L}]|\[\s*")/u.test(text) ||
    /^["']?(positive|negative|neutral)["']?\s*:\s*(\[|#|$)/im.test(text)
  );
}

function parsed(file: string, text: string): unknown {
  try {
    // JSON is YAML too. Under the failsafe schema, NULL and FALSE stay words. The parser knows no bare CR.
    return parse(text.replace(/\r(?!\n)/g, '\n'), { schema: 'failsafe', logLevel: 'error' });
  } catch (error) {
    throw new InputError(`${file}: ${messageOf(error)}`);
  }
}

/** These files are written for this model, so an entry on two sides is a slip that its author can mend. */
function refuseConflicts(file: string, listings: Listing[]): void {
  const polarities = new Map<string, string>();
  for (const { entry, category } of listings.filter(({ category }) => isPolarity(category))) {
    const other = polarities.get(entryKey(entry)) ?? category;
    if (other !== category)
      throw new InputError(
        `${file}: ${quoted(entry)} is both ${other} and ${category}. Keep it in one list.`,
      );
    polarities.set(entryKey(entry), category);
  }
}

/** Lists by category; a category or a score by word; or one bare list, whose category is `named`. */
export function readStructured(file: string, text: string, named?: string): Contents {
  const value = parsed(file, text);
  const lists = Array.isArray(value) && named ? { [named]: value } : value;
  if (!isObject(lists)) throw new InputError(`${file}: ${SHAPE}.`);
  const fields = Object.entries(lists).filter(([key]) => key !== BUILT_FROM_KEY);
  if (fields.length === 0) throw new InputError(`${file}: it has no words: ${SHAPE}.`);
  if (fields.every(([, value]) => typeof value === 'string') && !fields.every(([key]) => isPolarity(key))) {
    return readPairs(
      file,
      fields.map(([entry, value]) => ({ place: quoted(entry), entry, value: value as string })),
      named,
    );
  }
  if (lists === value && !fields.some(([name]) => isPolarity(categoryKey(name))))
    throw new InputError(`${file}: ${SHAPE}.`);

  const listings = fields.flatMap(([name, list]) => {
    if (list === '') return [];
    if (!Array.isArray(list)) throw inputError(file, quoted(name), `it is no list: ${SHAPE}.`);
    const category = categoryKey(name);
    return list.flatMap((entry: unknown, index) => {
      const place = `${name}, item ${index + 1}`;
      if (typeof entry !== 'string')
        throw inputError(file, place, `${quoted(entry)} is no word. Put it in quotes.`);
      return entry.trim() === '' ? [] : { place, entry, category };
    });
  });
  refuseConflicts(file, listings);
  return { listings, notes: [], builtFrom: [lists[BUILT_FROM_KEY]].flat().flatMap(hashesInLine) };
}
