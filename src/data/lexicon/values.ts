import { quoted } from '../../base/lists.js';
import { inputError } from '../../io/table/entry.js';
import { categoryKey, type Contents, numberIn } from './listing.js';

/** An entry and what stands beside it: a category's name or a score. */
interface Pair {
  place: string;
  entry: string;
  value: string;
}

export function allIn(category: string, entries: Pick<Pair, 'place' | 'entry'>[]): Contents {
  return { listings: entries.map(({ place, entry }) => ({ place, entry, category })), notes: [] };
}

/**
 * Reads a column of categories, or of scores whose sign is the polarity. In a list that is `named` for one
 * category, numbers that are all above 0 are only weights.
 */
export function readPairs(file: string, pairs: Pair[], named?: string): Contents {
  const isBlank = ({ value }: Pair): boolean => /^(|#?n\/?a|nan|null)$/i.test(value.trim());
  const notes = pairs.filter(isBlank).map(({ place, entry }) => ({
    kind: 'no category' as const,
    place,
    entry,
    cause: 'its category is blank',
  }));
  const filled = pairs.filter((pair) => !isBlank(pair));
  const scores = filled.map(({ value }) => numberIn(value));
  const scored = scores.filter((score) => score !== undefined);
  const areScores = filled.filter(({ value }) => /^\P{L}*\p{Nd}/u.test(value)).length > filled.length / 2;

  const odd = filled.find((_, row) => (scores[row] !== undefined) !== areScores);
  if (odd) {
    const [others, fix] = areScores ? ['scores', 'a number'] : ['categories', "a category's name"];
    throw inputError(
      file,
      odd.place,
      `${quoted(odd.entry)} has ${quoted(odd.value)} where other entries have ${others}. Give ${fix}.`,
    );
  }
  if (named && areScores && scored.every((score) => score > 0)) return allIn(named, pairs);
  if (areScores && scored.every((score) => score >= 0) && scored.some((score) => score > 0)) {
    throw inputError(
      file,
      filled[0]!.place,
      'no score is below 0, so it is unclear which entries are negative. Centre the scores on 0, replace them by ' +
        'positive and negative or, if all are of one kind, say which, as in positive=FILE.',
    );
  }
  const listings = filled.map(({ place, entry, value }, row) => {
    const valence = scores[row];
    if (valence === undefined) return { place, entry, category: categoryKey(value) };
    return {
      place,
      entry,
      valence,
      category: valence > 0 ? 'positive' : valence < 0 ? 'negative' : 'neutral',
    };
  });
  return { listings, notes };
}
