import { groupBy } from '../base/group-by.js';
import { wordsOf } from '../data/text/words.js';

export interface Candidate {
  text: string;
  suggestion: string;
  /** The lead of the likeliest label over the next, from 0 to 1. */
  margin: number;
}

/** Two texts are alike if this share of all their words is in both. */
const ALIKE = 0.5;
/** A word that this many picks have tells none of them apart. Looking no further keeps the time linear. */
const COMMON = 50;

/** The words of the picks so far. */
class Wording {
  private readonly picksByWord = new Map<string, Set<string>[]>();

  /** Adds the text, unless it is like an earlier one. Numbers are left out, as templates differ in little else. */
  admits(text: string): boolean {
    const words = new Set(wordsOf(text).filter((word) => /\p{L}/u.test(word)));
    const hits = new Map<Set<string>, number>();
    for (const word of words)
      for (const pick of this.picksByWord.get(word) ?? []) hits.set(pick, (hits.get(pick) ?? 0) + 1);
    for (const [pick, count] of hits) {
      // One hit may stand for many common words in a short text, but a few cannot make long texts alike.
      if (count * COMMON < words.size) continue;
      let shared = 0;
      for (const word of words) if (pick.has(word)) shared++;
      if (shared >= ALIKE * (words.size + pick.size - shared)) return false;
    }
    for (const word of words) {
      const picks = this.picksByWord.get(word) ?? [];
      this.picksByWord.set(word, picks);
      if (picks.length < COMMON) picks.push(words);
    }
    return true;
  }
}

/**
 * The `count` narrowest margins, taken in turn from each suggested label. One that is worded like an earlier pick waits
 * until there are no others.
 */
export function pickVaried<Item extends Candidate>(candidates: Item[], count: number): Item[] {
  const byMargin = candidates.toSorted((a, b) => a.margin - b.margin);
  const inTurns = [...groupBy(byMargin, ({ suggestion }) => suggestion).values()]
    .flatMap((items) => items.map((item, turn) => ({ item, turn })))
    .sort((a, b) => a.turn - b.turn);
  const wording = new Wording();
  const [picked, waiting]: [Item[], Item[]] = [[], []];
  for (const { item } of inTurns) {
    if (picked.length === count) break;
    (wording.admits(item.text) ? picked : waiting).push(item);
  }
  return picked.concat(waiting).slice(0, count);
}
