import { distance } from 'fastest-levenshtein';
import { quoted } from '../../base/lists.js';
import { InputError } from '../../errors.js';
import type { ClassReader } from '../../io/table/class-labels.js';
import type { Row } from './example.js';
import type { Reading } from './reading-settings.js';

const SENTIMENTS = new Map(
  Object.entries({
    negative: 'negative neg bearish 负面 负向 负 消极 利空 看空 看跌 負面 負向 負 消極',
    neutral: 'neutral neu 中性 中立',
    positive: 'positive pos bullish 正面 正向 正 积极 利好 利多 看多 看涨 積極 看漲',
  }).flatMap(([name, spellings]) => spellings.split(' ').map((spelling) => [spelling, name] as const)),
);

export const SENTIMENT_LABELS = [...new Set(SENTIMENTS.values())];

/** What spreadsheets, pandas, R and databases write for a missing value. */
const MISSING = /^(|#?n\/a|<?na>?|nan|null|\\n|-)$/i;
const NUMBER = /^[+−-]?[\d.,]+(e[+-]?\d+)?$/i;

const folded = (label: string): string => label.normalize('NFKC').trim().toLowerCase();

/** Equal for all spellings of one label. */
export function labelKey(label: string): string {
  const lowerCase = folded(label);
  // A stray full stop must not make a fourth class.
  return SENTIMENTS.get(lowerCase.replace(/[.。]$/, '')) ?? lowerCase;
}

export function isSentiment(label: unknown): boolean {
  return typeof label === 'string' && label.length < 20 && SENTIMENTS.has(labelKey(label));
}

/** A decimal comma is read, but not in 1,000, which could be a thousand. */
export function numberIn(label: string): number | undefined {
  const key = labelKey(label).replace('−', '-');
  if (!NUMBER.test(key) || /^[+-]?[1-9]\d{0,2},\d{3}$/.test(key)) return undefined;
  const number = Number(key.replace(',', '.'));
  return Number.isFinite(number) ? number : undefined;
}

/** Looks labels up in `data.labels`, where 1.0 is 1 and case does not count. A label's own spelling comes first. */
export function labelMapper(mapping: Reading['labels']): (label: string) => string | undefined {
  if (mapping === undefined) return () => undefined;
  const keyOf = (label: string): string => String(numberIn(label) ?? labelKey(label));
  const [bySpelling, byKey] = [folded, keyOf].map(
    (key) => new Map(Object.entries(mapping).map(([label, name]) => [key(label), name])),
  );
  return (label) => bySpelling!.get(folded(label)) ?? byKey!.get(keyOf(label));
}

/** Takes a class's name from the file, unless the settings say what its number means. They must not swap two. */
export function classReader(file: string, { labels, thresholds }: Reading): ClassReader {
  const mapLabel = labelMapper(labels);
  return (number, name) => {
    const mapped = mapLabel(String(number));
    if (mapped === undefined) return thresholds === undefined ? name : number;
    if (!isSentiment(name) || !isSentiment(mapped) || labelKey(name) === labelKey(mapped)) return number;
    throw new InputError(
      `${file}: the file says that ${number} is ${name}, but --labels says ${mapped}. Leave --labels out, or rename the class with --labels ${name}=${mapped}.`,
    );
  };
}

/** The label that a cell stands for, or why it has none and the fix. */
export type LabelReader = (cell: string) => string | { fault: string };

export function labelReader({ labels, thresholds }: Reading): LabelReader {
  const mapLabel = labelMapper(labels);
  function read(cell: string): ReturnType<LabelReader> {
    const mapped = mapLabel(cell);
    if (mapped !== undefined) return mapped;
    if (MISSING.test(labelKey(cell))) return { fault: 'the label is blank. Label the row or remove it.' };
    if (thresholds !== undefined) {
      const score = numberIn(cell);
      if (score !== undefined) return cutScore(score, thresholds);
      return { fault: `the label ${quoted(cell)} is not a score. Give a number, or leave --thresholds out.` };
    }
    if (!NUMBER.test(labelKey(cell))) return cell;
    if (labels)
      return { fault: `the label ${quoted(cell)} is a number that --labels does not name. Add it.` };
    return {
      fault:
        `the label ${quoted(cell)} is a number, and data sets disagree on what each number means. ` +
        'Look that up and give it, as in --labels 0=NAME,1=NAME,2=NAME, or cut scores, as in --thresholds -0.1,0.1.',
    };
  }
  // A million rows have three labels between them, but as many scores.
  const known = new Map<string, ReturnType<LabelReader>>();
  return (cell) => {
    const label = known.get(cell) ?? read(cell);
    if (known.size < 1000) known.set(cell, label);
    return label;
  };
}

function cutScore(score: number, thresholds: NonNullable<Reading['thresholds']>): string {
  if (typeof thresholds === 'number') return score < thresholds ? 'negative' : 'positive';
  return score < thresholds[0] ? 'negative' : score > thresholds[1] ? 'positive' : 'neutral';
}

/** Gives each label one spelling, which does not depend on the order of the rows. */
export function unifyLabels(rows: Row[]): void {
  const [byKey, spellings] = [new Map<string, string>(), new Map<string, string>()];
  for (const label of labelOrder(rows)) {
    const key = labelKey(label);
    if (!byKey.has(key)) byKey.set(key, SENTIMENTS.get(key) ?? label.trim());
    spellings.set(label, byKey.get(key)!);
  }
  for (const row of rows) if (row.label !== undefined) row.label = spellings.get(row.label);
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
  return [...new Set(examples.map(({ label }) => label))].filter((label) => label !== undefined).sort();
}
