import { type Frequency, periodLabel, periodOf } from '../calendar.js';
import { dayOf, FACT_NAMES } from '../filings/facts.js';
import type { DocumentTone, ToneResult } from './results.js';

type Value = string | number | null | undefined;
type Column = [name: string, valueOf: (document: DocumentTone) => Value];

const snakeCase = (name: string): string => name.replace(/[A-Z]/g, '_$&').toLowerCase();

function extraColumns(documents: DocumentTone[]): Column[] {
  const wasAsked = (extra: keyof DocumentTone): boolean =>
    documents.some((document) => document[extra] !== undefined);
  const sides = ['negative', 'neutral', 'positive'] as const;
  const labels = Object.keys(documents.find(({ model }) => model)?.model?.probabilities ?? {});
  const vader: Column[] = [
    ['vader_compound', ({ vader }) => vader?.compound],
    ...sides.map((side): Column => [`vader_${side}_share`, ({ vader }) => vader?.[side]]),
    ...sides.map((side): Column => [`vader_${side}`, ({ vader }) => vader?.counts[side]]),
  ];
  const model: Column[] = [
    ['model_score', ({ model }) => model?.score],
    ['model_chunks', ({ model }) => model?.chunks],
    ...labels.map((label): Column => [`model_p_${label}`, ({ model }) => model?.probabilities[label]]),
  ];
  const returns: Column[] = [['abnormal_return', ({ abnormalReturn }) => abnormalReturn]];
  return [
    wasAsked('vader') ? vader : [],
    wasAsked('model') ? model : [],
    wasAsked('abnormalReturn') ? returns : [],
  ].flat();
}

/** A flat row for each document, as other studies read it. A category's own name holds its count. */
export function toneRows(
  { documents, categories }: ToneResult,
  period: Frequency = 'year',
): Record<string, Value>[] {
  const first: Column[] = [
    ['id', ({ id }) => id],
    ['period', ({ date }) => date && periodLabel(periodOf(dayOf(date), period), period)],
    ...FACT_NAMES.map((name): Column => [snakeCase(name), (document) => document[name]]),
    ['words', ({ words }) => words],
  ];
  const last: Column[] = [
    ['net', ({ net }) => net],
    ['negative_share_with_negation', ({ withNegation }) => withNegation?.negative],
    ['positive_share_with_negation', ({ withNegation }) => withNegation?.positive],
    ['net_with_negation', ({ withNegation }) => withNegation?.net],
    ...extraColumns(documents),
    ['problem', ({ problem }) => problem],
  ];
  // The General Inquirer has a category "form", and `study dynamics` takes "neutral" for all words without a polarity.
  const taken = new Set(['neutral', ...[...first, ...last].map(([name]) => name)]);
  const columns = [
    ...first,
    ...categories.map((name): Column => [
      taken.has(name) ? `${name}_matches` : name,
      ({ counts }) => counts?.[name],
    ]),
    ...categories.map((name): Column => [`${name}_share`, ({ proportional }) => proportional?.[name]]),
    ...categories.map((name): Column => [`${name}_tfidf`, ({ tfidf }) => tfidf?.[name]]),
    ...last,
  ];
  return documents.map((document) =>
    Object.fromEntries(columns.map(([name, valueOf]) => [name, valueOf(document) ?? null])),
  );
}
