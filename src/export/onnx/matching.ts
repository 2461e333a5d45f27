import type { Preprocessor } from '../../data/batch/targets.js';
import type { Graph, Value } from './graph.js';
import { DEAD, doubleArrayOf, ROOT } from './trie.js';

/** More than any `Category`. */
const CATEGORY_SPAN = 8;

/** `Matcher.match` as nodes: [S, T] ids, and whether each is real → [S, T] int32 categories. */
export function matchDictionary(
  graph: Graph,
  ids: Value,
  isReal: Value,
  { tokenizer, matcher }: Preprocessor,
): Value {
  const op = graph.op.bind(graph);
  const int = (value: number | number[]): Value => graph.constant('int32', value);
  const table = (name: string, values: Int32Array): Value =>
    graph.initializer({
      name: `dictionary.${name}`,
      type: 'int32',
      shape: [values.length],
      values: () => values,
    });

  // Padding, and all beyond a text's ends, is an id that no entry holds and no word runs into.
  const nothing = tokenizer.size;
  const trie = doubleArrayOf(matcher.root, nothing);
  const depth = Math.max(trie.depth, 1);
  const [base, check, categories] = (['base', 'check', 'categories'] as const).map((name) =>
    table(name, trie[name]),
  );
  const edge = (side: 'starts' | 'ends'): Value =>
    table(
      `${side}Word`,
      new Int32Array(nothing + 1).map((_, id) => tokenizer.wordEdges[side][id] ?? 0),
    );
  const places = graph.indicesAlong(ids, 1);
  const padded = (x: Value, before: number, after: number, filler: number): Value =>
    op('Pad', [x, graph.int([0, before, 0, after]), int(filler)]);
  const shifted = (x: Value, by: number): Value => graph.gather(x, op('Add', [places, graph.int(by)]), 1);

  const tokens = op('Where', [isReal, graph.cast(ids, 'int32'), int(nothing)]);
  const ahead = padded(tokens, 0, depth, nothing); // [S, T + depth]
  const behind = padded(tokens, 1, depth - 1, nothing);
  const joins = op('Mul', [graph.gather(edge('ends'), behind), graph.gather(edge('starts'), ahead)]);
  const isBoundary = op('Equal', [joins, int(0)]); // before each token

  // A walk from every token at once. Each start keeps its longest entry, as length × span + category.
  let state = op('Where', [shifted(isBoundary, 0), int(ROOT), int(DEAD)]);
  let longest = op('Sub', [state, state]);
  for (let length = 1; length <= depth; length++) {
    const next = op('Add', [graph.gather(base!, state), shifted(ahead, length - 1)]);
    state = op('Where', [op('Equal', [graph.gather(check!, next), state]), next, int(DEAD)]);
    const category = graph.gather(categories!, state);
    const isMatch = op('And', [op('Greater', [category, int(0)]), shifted(isBoundary, length)]);
    longest = op('Where', [isMatch, op('Add', [category, int(length * CATEGORY_SPAN)]), longest]);
  }

  // Each token looks back at the starts that could cover it. The longest wins, and then the furthest back.
  const distances = Array.from({ length: depth }, (_, distance) => distance);
  const starts = op('Add', [
    graph.unsqueeze(places, 1),
    graph.int(distances.map((distance) => depth - distance)),
  ]);
  const found = graph.gather(padded(longest, depth, 0, 0), starts, 1); // [S, T, depth]
  const lengths = op('Div', [found, int(CATEGORY_SPAN)]);
  const priority = op('Add', [op('Mul', [lengths, int(depth)]), int(distances)]);
  const ranked = op('Add', [
    op('Mul', [priority, int(CATEGORY_SPAN)]),
    op('Mod', [found, int(CATEGORY_SPAN)]),
  ]);
  const covering = op('Where', [op('Greater', [lengths, int(distances)]), ranked, int(0)]);
  return op('Mod', [op('ReduceMax', [covering], { axes: [2], keepdims: 0 }), int(CATEGORY_SPAN)]);
}
