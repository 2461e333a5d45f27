import type { Span } from '../rows/example.js';

// A filing may name thousands of entities, whose rows follow each other. Going through the whole text for each would
// take time in the square of its length, so what is learned of the latest long text is kept.

const LONG = 1024;
const SURROGATE_PAIR = /[\ud800-\udbff][\udc00-\udfff]/g;
/** An index costs about as much as this many searches without it. */
const SEARCHES_UNINDEXED = 64;
const GRAM = 4;

interface Index {
  letters: string;
  /** Of each of the `letters`, in the text. */
  places: number[];
  /** Where in `letters` each run of `GRAM` of them starts. */
  grams: Map<string, number[]>;
}

let latest: { text: string; pairs: number[]; searches: number; index?: Index } | undefined;

const findPairs = (text: string): number[] =>
  /[\ud800-\udbff]/.test(text) ? Array.from(text.matchAll(SURROGATE_PAIR), ({ index }) => index) : [];

function knownOf(text: string): NonNullable<typeof latest> {
  if (latest?.text !== text) latest = { text, pairs: findPairs(text), searches: 0 };
  // An equal copy is compared letter by letter, and the same string at once.
  latest.text = text;
  return latest;
}

/** How many of the text's surrogate pairs pass a test that holds for the first ones only. */
function countPairs(text: string, isEarly: (place: number, pair: number) => boolean): number {
  const pairs = text.length < LONG ? findPairs(text) : knownOf(text).pairs;
  let low = 0;
  for (let high = pairs.length; low < high;) {
    const middle = (low + high) >> 1;
    if (isEarly(pairs[middle]!, middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** A place in UTF-16 units, as one in code points. */
export const toPoints = (text: string, units: number): number =>
  units - countPairs(text, (place) => place < units);

export const toUnits = (text: string, points: number): number =>
  Math.min(text.length, points + countPairs(text, (place, pair) => place - pair < points));

/** What all the spellings of a name have in common: no case, width, accents, spaces or punctuation. */
function lettersOf(character: string): string {
  if (character === '&') return 'and';
  if (character < '\x80') return /[a-z\d]/i.test(character) ? character.toLowerCase() : '';
  const folded = character.normalize('NFKD').toLowerCase().toUpperCase().toLowerCase();
  return folded.replaceAll('&', 'and').replace(/[^\p{L}\p{N}]/gu, '');
}

function indexOf(text: string): Index {
  const index: Index = { letters: '', places: [], grams: new Map() };
  let place = 0;
  for (const character of text) {
    index.letters += lettersOf(character);
    while (index.places.length < index.letters.length) index.places.push(place);
    place += character.length;
  }
  for (let start = 0; start + GRAM <= index.letters.length; start++) {
    const gram = index.letters.slice(start, start + GRAM);
    if (!index.grams.get(gram)?.push(start)) index.grams.set(gram, [start]);
  }
  return index;
}

function startsOf({ letters, grams }: Index, wanted: string): number[] {
  let rarest: { offset: number; starts: number[] } | undefined;
  for (let offset = 0; offset + GRAM <= wanted.length; offset++) {
    const starts = grams.get(wanted.slice(offset, offset + GRAM)) ?? [];
    if (!rarest || starts.length < rarest.starts.length) rarest = { offset, starts };
  }
  if (rarest)
    return rarest.starts
      .map((at) => at - rarest.offset)
      .filter((at) => at >= 0 && letters.startsWith(wanted, at));
  const starts: number[] = [];
  for (let at = letters.indexOf(wanted); at >= 0; at = letters.indexOf(wanted, at + 1)) starts.push(at);
  return starts;
}

/** Separate stretches of the text, in UTF-16 units, outside which it does not have the name in any spelling. */
export function stretchesWith(text: string, name: string): Span[] {
  const known = text.length < LONG ? undefined : knownOf(text);
  const wanted = known && ++known.searches > SEARCHES_UNINDEXED && Array.from(name, lettersOf).join('');
  if (!wanted) return [{ start: 0, end: text.length }];
  const index = (known.index ??= indexOf(text));
  const stretches: Span[] = [];
  for (const at of startsOf(index, wanted)) {
    // From the letter before to the letter after, as a name may start or end with punctuation.
    const start = index.places[at - 1] ?? 0;
    const end = Math.min(text.length, (index.places[at + wanted.length] ?? Infinity) + 2);
    const previous = stretches.at(-1);
    if (previous && start <= previous.end) previous.end = end;
    else stretches.push({ start, end });
  }
  return stretches;
}
