import type { Example } from '../../data/rows/example.js';
import { wordsOf } from '../../data/text/words.js';

/** Stands for each mention of the target, so that what is learned of one name serves all. */
const TARGET = '<target>';

/** A text as lower-case words, seen from its target. */
export interface TargetContext {
  words: string[];
  /** Of each word from the nearest mention, in words; negative before it. All 0 for a whole-text target. */
  distances: number[];
  /** Whether each word shares a clause with a mention. */
  inClause: boolean[];
}

const HAN = /^\p{sc=Han}/u;
/** Commas are left out, as they also join lists of names that share a verb. */
const CLAUSE_ENDS = new Set(
  '; : . ! ? but while whereas as although though despite after 。 但 而'.split(' '),
);
/** Code points kept on each side of a mention, which bounds the work for long documents. */
const REACH = 2000;

/** A Chinese word has about two characters. */
export function wordLength(word: string): number {
  return word >= '⺀' && HAN.test(word) ? 0.5 : 1;
}

function maskedWords({ text, spans }: Example): string[] {
  const characters = [...text];
  const between = (start: number, end: number): string[] => wordsOf(characters.slice(start, end).join(''));
  return spans.flatMap(({ start, end }, mention) => {
    const next = spans[mention + 1]?.start;
    const isNear = (gap: number): boolean => gap <= 2 * REACH;
    const before =
      mention > 0 && isNear(start - spans[mention - 1]!.end)
        ? []
        : between(Math.max(0, start - REACH), start);
    return [
      ...before,
      TARGET,
      ...between(end, next !== undefined && isNear(next - end) ? next : end + REACH),
    ];
  });
}

export function contextOf(example: Example): TargetContext {
  if (example.entity === undefined) {
    const words = wordsOf(example.text);
    return { words, distances: words.map(() => 0), inClause: words.map(() => true) };
  }
  const words = maskedWords(example);
  const distances = words.map(() => Infinity);
  const inClause = words.map(() => false);
  for (const direction of [1, -1]) {
    let [distance, joined] = [Infinity, false];
    for (let place = direction > 0 ? 0 : words.length - 1; place in words; place += direction) {
      const word = words[place]!;
      distance = word === TARGET ? 0 : distance + wordLength(word);
      // The full stop of "Acme Inc." ends no clause.
      joined = word === TARGET || (joined && (!CLAUSE_ENDS.has(word) || distance * direction === 1));
      if (distance < Math.abs(distances[place]!)) distances[place] = direction * distance;
      inClause[place] ||= joined;
    }
  }
  return { words, distances, inClause };
}
