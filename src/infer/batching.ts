import { groupBy } from '../base/group-by.js';
import type { Passage, Target } from '../data/batch/targets.js';

/** The head's tensors grow with entities × tokens, which one text with many entities could make huge. */
const HEAD_BUDGET_FACTOR = 8;

/** A target that has a passage tagged, as batches are made of targets. */
export function standIn({ ids }: Pick<Passage, 'ids'>): Target {
  const passage = { ids, categories: new Uint8Array(ids.length), owners: new Int32Array(ids.length) };
  return { example: { text: '', spans: [] }, passage, tokens: [0] };
}

/** Indices of targets, cut into batches of texts of like length. */
export function scoringBatches(targets: Target[], tokenBudget: number): number[][] {
  const byPassage = groupBy(targets.keys(), (index) => targets[index]!.passage);
  const batches: number[][] = [];
  let tokens = Infinity;
  for (const [{ ids }, indices] of [...byPassage].sort(([a], [b]) => a.ids.length - b.ids.length)) {
    tokens += ids.length;
    for (const index of indices) {
      if (tokens > tokenBudget || batches.at(-1)!.length * ids.length > tokenBudget * HEAD_BUDGET_FACTOR) {
        batches.push([]);
        tokens = ids.length;
      }
      batches.at(-1)!.push(index);
    }
  }
  return batches;
}
