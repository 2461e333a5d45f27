import { groupBy } from '../../base/group-by.js';
import { type Random, shuffled } from '../../base/random.js';
import { type Lexicon, POLARITIES, type Polarity } from '../../data/lexicon/lexicon.js';
import type { Example } from '../../data/rows/example.js';
import { segmentsOf } from '../../data/text/words.js';

/** Entries match whole words, and in Chinese any run of characters. */
const UNIT = /\p{sc=Han}|(?:(?!\p{sc=Han})[\p{L}\p{M}\p{N}])+|\S/gu;
/** A word that is more often than this part of a real entry would carry that entry's meaning. */
const MAX_OVERLAP = 0.1;
/** So that the most frequent entries too get other words from seed to seed. */
const JITTER = 0.15;

const unitsOf = (text: string): string[] => text.toLowerCase().match(UNIT) ?? [];

interface Counted {
  word: string;
  count: number;
}

/** How often the training texts have each entry of a dictionary, and each word that could stand in for one. */
export interface WordCounts {
  real: (Counted & { polarity: Polarity })[];
  others: Counted[];
}

/** Each text once, with its labelled names blanked: a target's own tokens never count as dictionary words. */
function withoutNames(examples: readonly Pick<Example, 'text' | 'entity' | 'spans'>[]): string[] {
  return [...groupBy(examples, ({ text }) => text)].map(([text, rows]) => {
    const characters = [...text];
    for (const { entity, spans } of rows)
      if (entity !== undefined) for (const { start, end } of spans) characters.fill('_', start, end);
    return characters.join('');
  });
}

/** Returns a function that finds every occurrence of `phrases` among a text's units. */
function finder(phrases: string[]): (units: string[]) => { phrase: string; start: number; end: number }[] {
  const byFirstUnit = groupBy(
    phrases.map((phrase) => ({ phrase, wanted: unitsOf(phrase) })),
    ({ wanted }) => wanted[0],
  );
  return (units) =>
    units.flatMap((unit, start) =>
      (byFirstUnit.get(unit) ?? [])
        .filter(({ wanted }) => wanted.every((each, place) => units[start + place] === each))
        .map(({ phrase, wanted }) => ({ phrase, start, end: start + wanted.length })),
    );
}

function vocabularyOf(texts: string[]): string[] {
  const words = new Set<string>();
  for (const text of texts) {
    for (const unit of unitsOf(text)) if (/^(?!\p{sc=Han})[\p{L}\p{M}]{2,}$/u.test(unit)) words.add(unit);
    for (const run of text.match(/\p{sc=Han}+/gu) ?? [])
      for (const { segment } of segmentsOf(run)) words.add(segment);
  }
  return [...words];
}

export function countWords(
  lexicon: Lexicon,
  training: readonly Pick<Example, 'text' | 'entity' | 'spans'>[],
): WordCounts {
  const texts = withoutNames(training);
  const polarities = new Map(POLARITIES.flatMap((name) => lexicon[name].map((entry) => [entry, name])));
  const findReal = finder([...polarities.keys()]);
  const findOthers = finder(vocabularyOf(texts).filter((word) => !polarities.has(word)));
  const [real, others, overlaps] = [0, 1, 2].map(() => new Map<string, number>());
  const count = (counts: Map<string, number>, key: string): unknown =>
    counts.set(key, (counts.get(key) ?? 0) + 1);

  for (const units of texts.map(unitsOf)) {
    const covered = new Uint8Array(units.length);
    const longestFirst = findReal(units).sort((a, b) => b.end - b.start - (a.end - a.start));
    for (const { phrase, start, end } of longestFirst) {
      if (covered.subarray(start, end).includes(0)) count(real!, phrase);
      covered.fill(1, start, end);
    }
    for (const { phrase, start, end } of findOthers(units)) {
      count(others!, phrase);
      if (covered.subarray(start, end).includes(1)) count(overlaps!, phrase);
    }
  }
  return {
    real: [...real!].map(([word, count]) => ({ word, count, polarity: polarities.get(word)! })),
    others: [...others!]
      .filter(([word, count]) => (overlaps!.get(word) ?? 0) <= MAX_OVERLAP * count)
      .map(([word, count]) => ({ word, count })),
  };
}

/** For each real entry that the training texts have, another word that is about as frequent there. */
export function drawPlacebo({ real, others }: WordCounts, random: Random): Lexicon {
  const byCount = groupBy(shuffled(others, random), ({ count }) => count);
  const placebo: Lexicon = { positive: [], negative: [], neutral: [] };
  // Occurrences that a category is short of, which its next words make up for.
  const owed = { positive: 0, negative: 0, neutral: 0 };
  for (const { count, polarity } of real.toSorted((a, b) => b.count - a.count)) {
    if (byCount.size === 0) break;
    const makeUp = Math.max(-count / 2, Math.min(owed[polarity], count));
    const wanted = count * (1 + JITTER * (2 * random() - 1)) + makeUp;
    const nearest = [...byCount.keys()].reduce((a, b) =>
      Math.abs(b - wanted) < Math.abs(a - wanted) ? b : a,
    );
    const words = byCount.get(nearest)!;
    placebo[polarity].push(words.pop()!.word);
    if (words.length === 0) byCount.delete(nearest);
    owed[polarity] += count - nearest;
  }
  return placebo;
}
