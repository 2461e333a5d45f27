import type { Context } from './contexts.js';

export interface Proposal {
  word: string;
  category: 'positive' | 'negative';
  /** Of the word's log-odds ratio between this label and all others. */
  z: number;
  /** The contexts of this label that hold the word, and those of other labels. */
  texts: number;
  otherTexts: number;
}

const LEAST_TEXTS = 5;
/** One-sided, 0.5%. */
const LEAST_Z = 2.58;
/** In a large file even "to" differs significantly between labels, so the difference must also be large. */
const LEAST_RATIO = 2.5;
/** The prior is worth this share of the data. */
const PRIOR_WEIGHT = 0.1;

interface Counts {
  byWord: Map<string, number>;
  total: number;
}

function countsOf(contexts: Context[]): Counts {
  const counts: Counts = { byWord: new Map(), total: 0 };
  for (const { words } of contexts) {
    for (const word of words) counts.byWord.set(word, (counts.byWord.get(word) ?? 0) + 1);
    counts.total += words.size;
  }
  return counts;
}

/**
 * Words that go with the positive or the negative label, strongest first, by the log-odds ratio with an
 * informative Dirichlet prior of Monroe, Colaresi and Quinn (2008).
 */
export function proposeWords(contexts: Context[]): Proposal[] {
  const pooled = countsOf(contexts);
  const labels = [...new Set(contexts.map(({ label }) => label))];
  const counts = new Map(
    labels.map((label) => [label, countsOf(contexts.filter((context) => context.label === label))]),
  );
  const priorTotal = PRIOR_WEIGHT * pooled.total;

  const proposals = (['positive', 'negative'] as const).flatMap((category) => {
    const { byWord, total } = counts.get(category) ?? countsOf([]);
    const rivals = labels.filter((label) => label !== category).map((label) => counts.get(label)!);
    return [...byWord].flatMap(([word, texts]) => {
      const otherTexts = pooled.byWord.get(word)! - texts;
      const prior = PRIOR_WEIGHT * (texts + otherTexts);
      const logOdds = (count: number, among: number): number =>
        Math.log((count + prior) / (among + priorTotal - count - prior));
      const ratio = logOdds(texts, total) - logOdds(otherTexts, pooled.total - total);
      const z = ratio / Math.sqrt(1 / (texts + prior) + 1 / (otherTexts + prior));
      // Against each label apart, or a word of both good and bad news would pass among many neutral texts.
      const standsOut = rivals.every(
        (rival) => texts * rival.total >= LEAST_RATIO * (rival.byWord.get(word) ?? 0) * total,
      );
      return texts >= LEAST_TEXTS && z >= LEAST_Z && standsOut
        ? { word, category, z, texts, otherTexts }
        : [];
    });
  });
  return proposals.sort((a, b) => b.z - a.z || (a.word < b.word ? -1 : 1));
}
