import { Category } from '../models/inputs.js';
import { type Lexicon, POLARITIES } from './lexicon.js';
import type { Tokenizer } from './tokenizer.js';

interface TrieNode {
  next: Map<number, TrieNode>;
  category?: number;
}

export interface MatcherEntry {
  ids: number[];
  category: number;
}

export interface Matches {
  /** The `Category` of each token. */
  categories: Uint8Array;
  /** For each matched token, where the entry that owns it starts. */
  owners: Int32Array;
}

/** The ways a cased vocabulary may meet a lower-case entry. An uncased one makes them all the same. */
function caseForms(entry: string): string[] {
  const capitalise = (pattern: RegExp): string => entry.replace(pattern, (letter) => letter.toUpperCase());
  return [...new Set([entry, capitalise(/^./u), capitalise(/(?<=^|[\s-])./gu), entry.toUpperCase()])];
}

/** Finds dictionary entries among token ids, so matching needs nothing but the model's own input. */
export class Matcher {
  /** Entries that hold an unknown token. One of those would mark every unknown token of every text. */
  readonly dropped: string[] = [];
  private readonly root: TrieNode = { next: new Map() };

  private constructor(private readonly tokenizer: Tokenizer) {}

  static async build(lexicon: Lexicon, tokenizer: Tokenizer): Promise<Matcher> {
    const matcher = new Matcher(tokenizer);
    for (const polarity of POLARITIES) {
      const forms = lexicon[polarity].flatMap((entry) => caseForms(entry).map((form) => ({ entry, form })));
      const unreadable = new Set(lexicon[polarity]);
      (await tokenizer.tokenize(forms.map(({ form }) => form))).forEach(({ ids }, index) => {
        if (ids.length <= 2 || ids.includes(tokenizer.unknownId)) return;
        matcher.insert(ids.slice(1, -1), Category[polarity]);
        unreadable.delete(forms[index]!.entry);
      });
      for (const entry of unreadable) matcher.dropped.push(entry);
    }
    return matcher;
  }

  /** The distinct token sequences that match. */
  get entries(): MatcherEntry[] {
    const below = ({ next, category }: TrieNode, ids: number[]): MatcherEntry[] => [
      ...(category === undefined ? [] : [{ ids, category }]),
      ...[...next].flatMap(([id, node]) => below(node, [...ids, id])),
    ];
    return below(this.root, []);
  }

  private insert(ids: number[], category: number): void {
    let node = this.root;
    for (const id of ids) {
      if (!node.next.has(id)) node.next.set(id, { next: new Map() });
      node = node.next.get(id)!;
    }
    node.category = category;
  }

  /** Entries match whole words. A token goes to the longest entry that covers it, or on a tie the earliest. */
  match(ids: number[]): Matches {
    const categories = new Uint8Array(ids.length);
    const owners = new Int32Array(ids.length);
    const ownerLengths = new Int32Array(ids.length);
    const { starts, ends } = this.tokenizer.wordEdges;
    const isBoundary = (place: number): boolean =>
      place === 0 || place === ids.length || !(ends[ids[place - 1]!] && starts[ids[place]!]);
    for (let start = 0; start < ids.length; start++) {
      if (!isBoundary(start)) continue;
      let node = this.root.next.get(ids[start]!);
      for (let end = start + 1; node; node = node.next.get(ids[end++] ?? -1)) {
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
