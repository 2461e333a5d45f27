/** A node of a trie, with what is `Held` of the sequence that ends at it. The empty trie is `{}`. */
export type Trie<Key, Held> = Partial<Held> & { next?: Map<Key, Trie<Key, Held>> };

/** The node at the end of `keys`, which is added if it is not there. */
export function nodeAt<Key, Held>(root: Trie<Key, Held>, keys: readonly Key[]): Trie<Key, Held> {
  return keys.reduce((node, key) => {
    const next = (node.next ??= new Map<Key, Trie<Key, Held>>());
    return next.get(key) ?? next.set(key, {}).get(key)!;
  }, root);
}
