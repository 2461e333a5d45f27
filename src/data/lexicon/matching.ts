import { nodeAt, type Trie } from '../../base/trie.js';
import { Category } from '../../models/inputs.js';
import { piecesHolding, spellingsOf } from '../text/spellings.js';
import type { Tokenizer } from '../tokenizer/tokenizer.js';
import { type Lexicon, POLARITIES } from './lexicon.js';

export type TokenTrie = Trie<number, { category: number }>;

interface MatcherEntry {
  ids: number[];
  category: number;
}

export interface Matches {
  /** The `Category` of each token. */
  categories: Uint8Array;
  /** For each matched token, where the entry that owns it starts. */
  owners: number[] | Int32Array;
}

/** Finds dictionary entries among token ids, so matching needs nothing but the model's own input. */
export class Matcher {
  /** Entries that hold an unknown token. One of those would mark every unknown token of every text. */
  readonly dropped: string[] = [];
  readonly root: TokenTrie = {};

  private constructor(private readonly tokenizer: Tokenizer) {}

  static async build(lexicon: Lexicon, tokenizer: Tokenizer): Promise<Matcher> {
    const matcher = new Matcher(tokenizer);
    const entries = POLARITIES.flatMap((polarity) =>
      lexicon[polarity].map((entry): [string, number] => [entry, Category[polarity]]),
    );
    // First, so that an entry which is the whole piece overrules this.
    for (const [id, category] of piecesHolding(new Map(entries), tokenizer))
      nodeAt(matcher.root, [id]).category = category;
    const spellings = await spellingsOf(
      entries.map(([entry]) => entry),
      tokenizer,
    );
    entries.forEach(([entry, category], index) => {
      if (spellings[index]!.length === 0) matcher.dropped.push(entry);
      for (const ids of spellings[index]!) nodeAt(matcher.root, ids).category = category;
    });
    return matcher;
  }

  /** The distinct token sequences that match. */
  get entries(): MatcherEntry[] {
    const below = ({ next, category }: TokenTrie, ids: number[]): MatcherEntry[] => [
      ...(category === undefined ? [] : [{ ids, category }]),
      ...[...(next ?? [])].flatMap(([id, node]) => below(node, [...ids, id])),
    ];
    return below(this.root, []);
  }

  /** Entries match whole words. A token goes to the longest entry that covers it, or on a tie the earliest. */
  match(ids: number[]): Matches {
    const categories = new Uint8Array(ids.length);
    // Plain arrays, as a typed one of this size is allocated outside the heap, which is far slower.
    const owners = new Array<number>(ids.length).fill(0);
    const ownerLengths = owners.slice();
    if (!this.root.next) return { categories, owners };
    const { starts, ends } = this.tokenizer.wordEdges;
    const isBoundary = (place: number): boolean =>
      place === 0 || place === ids.length || !(ends[ids[place - 1]!] && starts[ids[place]!]);
    for (let start = 0; start < ids.length; start++) {
      if (!isBoundary(start)) continue;
      let node = this.root.next.get(ids[start]!);
      for (let end = start + 1; node; node = node.next?.get(ids[end++] ?? -1)) {
        if (node.category === undefined || !isBoundary(end)) continue;
        for (let token = start; token < end; token++) {
          if (ownerLengths[token]! >= end - start) continue;
          ownerLengths[token] = end - start;
          owners[token] = start;
          categories[token] = node.category;
        }
      }
    }
    return { categories, owners };
  }
}
