import type { Preprocessor } from '../../data/batch/targets.js';
import { Category, MAX_DISTANCE, type ModelInputs } from '../../models/inputs.js';
import type { Graph, Value } from './graph.js';
import { matchDictionary } from './matching.js';

interface GraphInputs {
  inputs: ModelInputs<Value>;
  /** [S] */
  lengths: Value;
  /** [batch, entities] */
  valid: Value;
  /** [E, n] → [batch, entities, n], with zeros where an entity is not valid. */
  toOutput: (rows: Value) => Value;
}

/** Of a flat bool `keep`: the places that are kept, and for each place, the latest kept one's index among them. */
function compact(graph: Graph, keep: Value): { places: Value; indices: Value } {
  const counts = graph.op('CumSum', [graph.cast(keep, 'int64'), graph.int(0)]);
  return {
    places: graph.reshape(graph.op('NonZero', [keep]), [-1]),
    indices: graph.op('Max', [graph.op('Sub', [counts, graph.int(1)]), graph.int(0)]),
  };
}

/** `distancesFor`, clipped, as nodes. `places` and `inTarget` are [E, K]. */
function distancesFrom(graph: Graph, positions: Value, places: Value, inTarget: Value): Value {
  const op = graph.op.bind(graph);
  const far = op('Where', [graph.cast(inTarget, 'bool'), graph.cast(places, 'float32'), graph.float(-1e6)]);
  const all = op('Sub', [graph.unsqueeze(graph.cast(positions, 'float32'), 1), graph.unsqueeze(far, 1)]); // [E, T, K]
  const nearest = op('GatherElements', [all, op('ArgMin', [op('Abs', [all])], { axis: 2 })], { axis: 2 });
  const clipped = op('Clip', [
    graph.reshape(nearest, [0, 0]),
    graph.float(-MAX_DISTANCE),
    graph.float(MAX_DISTANCE),
  ]);
  return graph.cast(op('Add', [clipped, graph.float(MAX_DISTANCE)]), 'int64');
}

/**
 * `modelInputs` as nodes, from the three inputs of a bundle. Padding and empty entities are taken out first, so
 * they cost next to nothing.
 */
export function graphInputs(graph: Graph, preprocessor: Preprocessor, takesWholeTexts: boolean): GraphInputs {
  const op = graph.op.bind(graph);
  const input = (name: string, ...shape: string[]): Value => graph.input({ name, type: 'int64', shape });
  const flat = (x: Value): Value => graph.reshape(x, [-1]);
  const shapedAs = (x: Value, other: Value): Value => op('Reshape', [x, op('Shape', [other])]);
  const sum = (x: Value, axis: number): Value => op('ReduceSum', [graph.cast(x, 'int64'), graph.int([axis])]);
  const sizeOf = (x: Value, axis: number): Value => graph.gather(op('Shape', [x]), graph.int(axis));

  let ids = input('input_ids', 'batch', 'tokens');
  let isReal = graph.cast(input('attention_mask', 'batch', 'tokens'), 'bool');
  const marked = graph.cast(input('entity_mask', 'batch', 'entities', 'tokens'), 'bool');
  const positions = graph.indicesAlong(ids, 1); // [T]

  const masks = op('And', [marked, graph.unsqueeze(isReal, 1)]);
  const misplaced = op('Xor', [isReal, op('Less', [positions, sum(isReal, 1)])]);
  const isRightPadded = op('Equal', [sum(misplaced, 1), graph.int(0)]); // [batch, 1]
  const valid = op('And', [graph.cast(graph.reshape(sum(masks, 2), [0, 0]), 'bool'), isRightPadded]);
  // The first is always kept, so that no tensor is empty.
  const isFirst = op('Equal', [graph.indicesAlong(flat(valid), 0), graph.int(0)]);
  const entities = compact(graph, op('Or', [flat(valid), isFirst]));
  const isTarget = graph.gather(op('Flatten', [masks], { axis: 2 }), entities.places); // [E, T]
  let entityTexts = op('Div', [entities.places, sizeOf(valid, 1)]);

  const matched = graph.gather(matchDictionary(graph, ids, isReal, preprocessor), entityTexts);
  const other = graph.constant('int32', Category.other);
  let isEntity = isTarget;
  if (takesWholeTexts) {
    // Only a whole text's target holds the first token. It does not hide the dictionary's words, as a name does.
    const isName = op('Not', [op('Gather', [isTarget, graph.int([0])], { axis: 1 })]); // [E, 1]
    isEntity = op('And', [isTarget, op('Or', [isName, op('Equal', [matched, other])])]);
  }
  const categories = op('Where', [isEntity, graph.constant('int32', Category.entity), matched]);
  const isMarked = op('Greater', [categories, other]);
  const isWord = op('And', [isMarked, op('Not', [isEntity])]);
  const hasNoWord = op('Equal', [sum(isWord, 1), graph.int(0)]); // [E, 1]
  const tokenMask = graph.gather(isReal, entityTexts);
  if (preprocessor.separate) {
    [ids, isReal] = [graph.gather(ids, entityTexts), tokenMask];
    entityTexts = graph.indicesAlong(entityTexts, 0);
  }

  const tokens = compact(graph, flat(isReal));
  const textTokens = shapedAs(tokens.indices, ids);
  const ofTokens = (x: Value): Value => graph.gather(flat(x), tokens.places);

  const targetMask = graph.cast(isTarget, 'float32');
  const counts = op('Max', [sum(isTarget, 1), graph.int(1)]); // [E, 1]
  const [inTarget, places] = graph.many('TopK', 2, [targetMask, flat(op('ReduceMax', [counts]))]) as [
    Value,
    Value,
  ];

  return {
    inputs: {
      tokenIds: ofTokens(ids),
      positions: op('Mod', [tokens.places, sizeOf(ids, 1)]),
      marks: graph.unsqueeze(ofTokens(targetMask), 1),
      segments: isReal,
      rowTokens: textTokens,
      tokenSlots: tokens.places,
      textTokens,
      reversal: 'unused',
      entityTexts,
      targetTokens: op('GatherElements', [graph.gather(textTokens, entityTexts), places], { axis: 1 }),
      targetWeights: op('Div', [inTarget, graph.cast(counts, 'float32')]),
      tokenMask: graph.cast(tokenMask, 'float32'),
      categories,
      dictionaryMask: graph.cast(isMarked, 'float32'),
      wordMask: graph.cast(op('Or', [isWord, op('And', [isEntity, hasNoWord])]), 'float32'),
      distances: distancesFrom(graph, positions, places, inTarget),
    },
    lengths: flat(sum(isReal, 1)),
    valid,
    toOutput: (rows) =>
      op('Where', [
        graph.unsqueeze(valid, 2),
        graph.gather(rows, shapedAs(entities.indices, valid)),
        graph.float(0),
      ]),
  };
}
