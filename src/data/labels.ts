import { distance } from 'fastest-levenshtein';
import { quoted } from './entry.js';
import type { Row } from './example.js';

const SENTIMENTS = new Map(
  Object.entries({
    negative: ['negative', 'neg', 'bearish'],
    neutral: ['neutral', 'neu'],
    positive: ['positive', 'pos', 'bullish'],
  }).flatMap(([name, spellings]) => spellings.map((spelling) => [spelling, name] as const)),
);

export const SENTIMENT_LABELS = [...new Set(SENTIMENTS.values())];

/** What spreadsheets, pandas, R and databases write for a missing value. */
const MISSING = /^(|#?n\/a|<?na>?|nan|null|\\n|-)$/i;
const NUMBER = /^[+−-]?[\d.,]+(e[+-]?\d+)?$/i;

/** Equal for all spellings of one label. */
export function labelKey(label: string): string {
  const lowerCase = label.normalize('NFKC').trim().toLowerCase();
  // A stray full stop must not make a fourth class.
  return SENTIMENTS.get(lowerCase.replace(/[.。]$/, '')) ?? lowerCase;
}

/** Why a label cannot be used, and the fix; undefined if it can. */
export function labelProblem(label: string): string | undefined {
  if (MISSING.test(labelKey(label))) return 'the label is blank. Label the row or remove it.';
  if (!NUMBER.test(labelKey(label))) return undefined;
  return (
    `the label ${quoted(label)} is a number, and data sets disagree on what each number means. ` +
    'Replace the numbers by names, such as negative, neutral and positive.'
  );
}

/** Gives each label one spelling, which does not depend on the order of the rows. */
export function unifyLabels(rows: Row[]): void {
  const spellings = new Map<string, string>();
  for (const label of labelOrder(rows)) {
    const key = labelKey(label);
    if (!spellings.has(key)) spellings.set(key, SENTIMENTS.get(key) ?? label.trim());
  }
  for (const row of rows) if (row.label !== undefined) row.label = spellings.get(labelKey(row.label));
}

/** A label that is a slip of the keys for a sentiment among the same `labels`, and would become a class of its own. */
export function findMisspelling(labels: string[]): { wrong: string; right: string } | undefined {
  const sentiments = labels.filter((label) => SENTIMENT_LABELS.includes(label));
  for (const wrong of labels.filter((label) => !sentiments.includes(label))) {
    const right = sentiments.find(
      (sentiment) => distance(labelKey(wrong), sentiment) <= 2 && /^\p{L}+$/u.test(wrong),
    );
    if (right) return { wrong, right };
  }
  return undefined;
}

/** The distinct labels in code unit order, which is the same in every locale. */
export function labelOrder(examples: readonly Pick<Row, 'label'>[]): string[] {
  return [...new Set(examples.flatMap(({ label }) => label ?? []))].sort();
}
