import type { TokenTrie } from '../../data/lexicon/matching.js';

/**
 * A double-array trie. From `state`, token `id` leads to `next = base[state] + id` if `check[next] === state`.
 * That sum is within the arrays for any state and any id up to the vocabulary's size.
 */
interface DoubleArray {
  base: Int32Array;
  check: Int32Array;
  /** Of the entry that ends at a state, or 0. */
  categories: Int32Array;
  /** The longest entry's tokens. */
  depth: number;
}

/** Nothing leads on from it. */
export const DEAD = 0;
export const ROOT = 1;

export function doubleArrayOf(root: TokenTrie, vocabulary: number): DoubleArray {
  const bases = new Map<number, number>();
  const parents = new Map<number, number>();
  const categories = new Map<number, number>();
  // Starting here keeps every base positive.
  let firstFree = vocabulary + 2;
  let [lastUsed, depth] = [firstFree, 0];

  const waiting = [{ ...root, state: ROOT, passed: 0 }];
  for (let node = waiting.pop(); node; node = waiting.pop()) {
    const { state, category, next: children, passed } = node;
    depth = Math.max(depth, passed);
    if (category !== undefined) categories.set(state, category);
    if (!children) continue;

    const ids = [...children.keys()].sort((a, b) => a - b);
    let base = firstFree - ids[0]!;
    while (ids.some((id) => parents.has(base + id))) base++;
    bases.set(state, base);
    for (const [id, child] of children) {
      parents.set(base + id, state);
      waiting.push({ ...child, state: base + id, passed: passed + 1 });
    }
    lastUsed = Math.max(lastUsed, base + ids.at(-1)!);
    while (parents.has(firstFree)) firstFree++;
  }

  function dense(values: Map<number, number>, otherwise: number): Int32Array {
    const array = new Int32Array(lastUsed + vocabulary + 1).fill(otherwise);
    for (const [state, value] of values) array[state] = value;
    return array;
  }
  return { base: dense(bases, 0), check: dense(parents, -1), categories: dense(categories, 0), depth };
}
