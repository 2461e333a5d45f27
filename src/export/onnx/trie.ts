import { groupBy } from '../../base/group-by.js';

interface Entry {
  ids: number[];
  category: number;
}

/**
 * A double-array trie. From `state`, token `id` leads to `next = base[state] + id` if `check[next] === state`.
 * That sum is within the arrays for any state and any id up to the vocabulary's size.
 */
interface Trie {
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

export function buildTrie(entries: Entry[], vocabulary: number): Trie {
  const [bases, parents, categories] = [0, 0, 0].map(() => new Map<number, number>()) as [
    Map<number, number>,
    Map<number, number>,
    Map<number, number>,
  ];
  // Starting here keeps every base positive.
  let firstFree = vocabulary + 2;
  let [lastUsed, depth] = [firstFree, 0];

  const waiting = [{ state: ROOT, below: entries, passed: 0 }];
  for (let node = waiting.pop(); node; node = waiting.pop()) {
    const { state, below, passed } = node;
    depth = Math.max(depth, passed);
    const children = groupBy(below, ({ ids }) => ids[passed] ?? -1);
    for (const { category } of children.get(-1) ?? []) categories.set(state, category);
    children.delete(-1);
    if (children.size === 0) continue;

    const ids = [...children.keys()].sort((a, b) => a - b);
    let base = firstFree - ids[0]!;
    while (ids.some((id) => parents.has(base + id))) base++;
    bases.set(state, base);
    for (const [id, rest] of children) {
      parents.set(base + id, state);
      waiting.push({ state: base + id, below: rest, passed: passed + 1 });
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
