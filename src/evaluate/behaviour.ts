// Plain sentences that show what macro-F1 hides. They are model-written, and nothing trains on them.
import { readFileSync } from 'node:fs';
import { groupBy } from '../base/group-by.js';
import { wordSet } from '../base/lists.js';
import { packageFile } from '../base/paths.js';
import { toTargets } from '../data/batch/targets.js';
import type { Example } from '../data/rows/example.js';
import { isSentiment, labelKey } from '../data/rows/labels.js';
import { isChinese } from '../data/text/chinese.js';
import { knownBy } from '../data/text/same-text.js';
import { codePointLength } from '../data/text/spans.js';
import { type Engine, likeliest, type ModelParts } from '../infer/engines/engine.js';
import { scoreWindows } from '../infer/windows.js';
import type { Task } from '../run/reading.js';
import { mean } from '../stats/summary.js';

export const CHECKS = {
  opposite: 'Opposite entities',
  bystander: 'Bystander',
  negation: 'Negation',
  direction: 'Losses and costs',
  name: 'Swapped name',
} as const;

export type CheckName = keyof typeof CHECKS;
export type Language = 'en' | 'zh';

interface BehaviourRow extends Example {
  /** Spelt as the model spells it. */
  label: string;
  check: CheckName;
}

export interface BehaviourAnswer extends BehaviourRow {
  predicted: string;
}

interface CheckScore {
  count: number;
  accuracy: number;
}

/** Of all the rows, and of each check that applies to the model. */
export type BehaviourScores = { all: CheckScore } & Partial<Record<CheckName, CheckScore>>;

const FUNCTION_WORDS = wordSet('the of to and for on at with as by from its has was');
/** Terse English headlines have twice this share of them, and other languages far less. */
const LEAST_ENGLISH_SHARE = 0.05;
const SAMPLED_TEXTS = 1000;

/** Of most of these texts, if there are checks in it. */
export function behaviourLanguage(texts: readonly string[]): Language | undefined {
  const stride = Math.ceil(texts.length / SAMPLED_TEXTS);
  const sample = texts.filter((_, index) => index % stride === 0);
  if (sample.filter(isChinese).length > sample.length / 2) return 'zh';
  const words = sample.flatMap((text) => text.toLowerCase().match(/\p{L}+/gu) ?? []);
  const english = words.filter((word) => FUNCTION_WORDS.has(word));
  // Other languages have one or two of them, as Polish has "to".
  return new Set(english).size > 2 && english.length >= LEAST_ENGLISH_SHARE * words.length ? 'en' : undefined;
}

/** As in `[+Acme] gains as [-Zeta] slumps, says [=Bolt]`. No reader of training data takes this form. */
const MARKED_ENTITY = /\[([-+=])(.+?)\]/g;
const LABEL_OF_MARK: Record<string, string> = { '+': 'positive', '-': 'negative', '=': 'neutral' };
const unmarked = (sentence: string): string => sentence.replace(MARKED_ENTITY, '$2');

/** The rows that a model of this task can answer: none unless its labels are sentiments. */
export function behaviourRows(
  { labels, wholeText }: Pick<Task, 'labels' | 'wholeText'>,
  language: Language,
): BehaviourRow[] {
  const spellings = new Map(labels.map((label) => [labelKey(label), label]));
  if (!labels.every(isSentiment) || !spellings.has('positive') || !spellings.has('negative')) return [];
  const file = packageFile(`assets/behaviour-${language}.json`);
  const sentences = JSON.parse(readFileSync(file, 'utf8')) as Record<CheckName, string[]>;
  return (Object.keys(CHECKS) as CheckName[]).flatMap((check) =>
    sentences[check].flatMap((sentence) => {
      const [text, marks] = [unmarked(sentence), [...sentence.matchAll(MARKED_ENTITY)]];
      return marks.flatMap(({ 1: mark, 2: entity, index }): BehaviourRow[] => {
        const label = spellings.get(LABEL_OF_MARK[mark!]!);
        if (label === undefined || (wholeText && marks.length > 1)) return [];
        const start = wholeText ? 0 : codePointLength(unmarked(sentence.slice(0, index)));
        const spans = [{ start, end: start + codePointLength(wholeText ? text : entity!) }];
        return [{ text, ...(!wholeText && { entity }), spans, label, check }];
      });
    }),
  );
}

/** A loaded model's `parts` will do. */
type CheckedModel = Pick<ModelParts, 'preprocessor' | 'seen'> & {
  task: Pick<Task, 'labels' | 'wholeText'>;
  engine: Pick<Engine, 'score'>;
};

/** The model's answer to each row, in a fixed order. A sentence that found its way into its data is left out. */
export async function answerBehaviour(
  { task, preprocessor, engine, seen }: CheckedModel,
  language: Language | undefined,
): Promise<BehaviourAnswer[]> {
  const isSeen = knownBy('texts' in seen ? seen.texts : []);
  const rows = language ? behaviourRows(task, language).filter(({ text }) => !isSeen(text)) : [];
  if (rows.length === 0) return [];
  const targets = (await toTargets(rows, preprocessor)).filter(({ tokens }) => tokens.length > 0);
  const scores = await scoreWindows(engine, task.labels, targets);
  return targets.map(({ example }, row) => ({
    ...example,
    predicted: task.labels[likeliest(scores[row]!.probabilities)]!,
  }));
}

/** Null if no check applies. */
export function behaviourScores(answers: BehaviourAnswer[]): BehaviourScores | null {
  if (answers.length === 0) return null;
  const scoreOf = (rows: BehaviourAnswer[]): CheckScore => ({
    count: rows.length,
    accuracy: mean(rows.map(({ label, predicted }) => Number(label === predicted))),
  });
  const byCheck = [...groupBy(answers, ({ check }) => check)];
  return {
    all: scoreOf(answers),
    ...Object.fromEntries(byCheck.map(([check, rows]) => [check, scoreOf(rows)])),
  };
}

export type Accuracies = Partial<Record<keyof BehaviourScores, number>>;

/** Over several models, such as an arm's seeds. */
export function meanAccuracies(models: BehaviourScores[]): Accuracies {
  const byCheck = groupBy(
    models.flatMap((scores) => Object.entries(scores)),
    ([check]) => check,
  );
  return Object.fromEntries(
    [...byCheck].map(([check, own]) => [check, mean(own.map(([, { accuracy }]) => accuracy))]),
  );
}
