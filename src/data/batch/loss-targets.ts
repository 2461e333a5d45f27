import { groupBy } from '../../base/group-by.js';
import { isWord } from '../../models/inputs.js';
import { clauseOf } from './clauses.js';
import { categoriesFor, distancesFor, type Target } from './targets.js';

export const LOSS_TARGETS = ['normalized', 'binary', 'averaged', 'nearby', 'clause'] as const;
type LossTarget = (typeof LOSS_TARGETS)[number];

/** v, or nothing when the entity has no part in the dictionary loss. */
export function wantedAttention(target: Target, kind: LossTarget): Float32Array | undefined {
  const categories = categoriesFor(target);
  const own = kind === 'clause' ? clauseOf(target) : undefined;
  const matched = [...categories.keys()].filter((token) => isWord(categories[token]!) && own?.[token] !== 0);
  const matches = groupBy(matched, (token) => target.passage.owners[token]!);
  if (kind !== 'binary' && matches.size === 0) return undefined;
  const wanted = new Float32Array(target.passage.ids.length);
  const distances = kind === 'nearby' ? distancesFor(target) : undefined;
  const massOf = (tokens: number[]): number =>
    distances ? 1 / (1 + Math.min(...tokens.map((token) => Math.abs(distances[token]!)))) : 1;
  const total = [...matches.values()].reduce((sum, tokens) => sum + massOf(tokens), 0);
  for (const tokens of matches.values()) {
    for (const token of tokens)
      wanted[token] = kind === 'binary' ? 1 : massOf(tokens) / (total * tokens.length);
  }
  return wanted;
}
