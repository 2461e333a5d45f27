import { categoriesFor, type Target } from '../data/targets.js';
import { Category } from '../models/inputs.js';

/** The places of dictionary words in the target's passage, outside the target itself. */
export function dictionaryTokens(target: Target): number[] {
  const categories = categoriesFor(target);
  return [...categories.keys()].filter(
    (token) => categories[token] !== Category.other && categories[token] !== Category.entity,
  );
}
