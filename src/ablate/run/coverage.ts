import { categoriesFor, type Passage, type Target, windowsOf } from '../../data/batch/targets.js';
import type { Matcher } from '../../data/lexicon/matching.js';
import type { TargetScores } from '../../infer/windows.js';
import { Category } from '../../models/inputs.js';
import { mean, sum } from '../../stats/summary.js';

/** The places of dictionary words in the target's passage, outside the target itself. */
function dictionaryTokens(target: Target): number[] {
  const categories = categoriesFor(target);
  return [...categories.keys()].filter(
    (token) => categories[token] !== Category.other && categories[token] !== Category.entity,
  );
}

/** The share of the tokens that are in dictionary words, as a mean over the target's windows. */
export function dictionaryShare(target: Target): number {
  return mean(windowsOf(target).map((window) => dictionaryTokens(window).length / window.passage.ids.length));
}

/** Likewise, the share of α. */
export function attentionMass(target: Target, scores: TargetScores): number {
  const own = scores.windows ?? [scores];
  return mean(
    windowsOf(target).map((window, at) =>
      sum(dictionaryTokens(window).map((token) => own[at]!.attention![token]!)),
    ),
  );
}

/** The same tokens under another dictionary, or with another sharing of encoder passes. Each cell tags its own. */
export function recast(targets: Target[], separate: boolean, matcher?: Matcher): Target[] {
  const passages = new Map<number[], Passage>();
  function recastOne(target: Target): Target {
    const { ids } = target.passage;
    if (!passages.has(ids)) passages.set(ids, { ...target.passage, ...matcher?.match(ids), tags: undefined });
    return {
      ...target,
      passage: separate ? { ...passages.get(ids)! } : passages.get(ids)!,
      laterWindows: target.laterWindows?.map(recastOne),
    };
  }
  return targets.map(recastOne);
}
