import { groupBy } from '../../base/group-by.js';
import { spellingKey } from '../../data/text/same-text.js';
import { hasNegation } from '../baselines/polar-words.js';
import type { Fold } from '../sweep-folder.js';
import type { ScoredPart } from './pool.js';

export const SLICES = {
  conflicting: 'Conflicting entities',
  unseen: 'Unseen entities',
  noDictionaryWord: 'No dictionary word',
  negation: 'Negation',
} as const;

export type SliceName = keyof typeof SLICES;

/** For each row of a fold's part, the slices that hold it. */
export function slicesOf(fold: Fold, part: ScoredPart): Record<SliceName, boolean>[] {
  const trained = new Set(fold.train.map(({ entity }) => spellingKey(entity ?? '')));
  const byText = groupBy(fold[part], ({ text }) => text);
  return fold[part].map(({ text, entity, label, hasDictionaryWord, testFile }) => ({
    conflicting:
      entity !== undefined &&
      byText.get(text)!.some((other) => other.label !== label && other.testFile === testFile),
    unseen: entity !== undefined && !trained.has(spellingKey(entity)),
    noDictionaryWord: !hasDictionaryWord,
    negation: hasNegation(text),
  }));
}
