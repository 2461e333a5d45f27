import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { SENTIMENT_LABELS } from '../../src/data/rows/labels.js';
import { findMentions } from '../../src/data/text/spans.js';
import { behaviourLanguage, behaviourRows, CHECKS } from '../../src/evaluate/behaviour.js';

const TASK = { labels: SENTIMENT_LABELS, wholeText: false };
const demoRows = (language: string): { text: string; entity: string }[] =>
  readFileSync(packageFile(`assets/demo-${language}.jsonl`), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

test.each([
  ['en', /\w+/g, 5],
  ['zh', /\p{L}/gu, 7],
] as const)(
  'the checks in %s mark their entities, and share no phrase or firm with the demo set',
  (language, unit, length) => {
    const [rows, demo] = [behaviourRows(TASK, language), demoRows(language)];
    expect(new Set(rows.map(({ check }) => check))).toEqual(new Set(Object.keys(CHECKS)));
    expect(new Set(rows.map(({ text, entity }) => text + entity)).size).toBe(rows.length);
    for (const { text, entity, spans } of rows) expect(spans).toEqual(findMentions(text, entity!).spans);

    const phrasesOf = ({ text, entity }: { text: string; entity?: string }) => {
      const units = text.toLowerCase().match(unit)!;
      return [
        entity,
        ...units.slice(length - 1).map((_, first) => units.slice(first, first + length).join(' ')),
      ];
    };
    const taught = new Set(demo.flatMap(phrasesOf));
    expect(rows.flatMap(phrasesOf).filter((phrase) => taught.has(phrase))).toEqual([]);
    expect(behaviourLanguage(demo.map(({ text }) => text))).toBe(language);
  },
);

test('a model is asked only what it can answer, in its own spelling of the labels', () => {
  const labelsOf = (labels: string[]) =>
    new Set(behaviourRows({ ...TASK, labels }, 'en').map(({ label }) => label));
  expect(labelsOf(['Bearish', '利好'])).toEqual(new Set(['Bearish', '利好']));
  expect(labelsOf(['negative', 'positive', 'mixed']).size).toBe(0);
  expect(labelsOf(['negative', 'neutral']).size).toBe(0);

  const whole = behaviourRows({ ...TASK, wholeText: true }, 'en');
  expect(new Set(whole.map(({ check }) => check))).toEqual(new Set(['negation', 'direction', 'name']));
  for (const { text, entity, spans } of whole)
    expect([entity, spans]).toEqual([undefined, [{ start: 0, end: text.length }]]);
});

test.each([
  [[]],
  [['Der Gewinn von Acme steigt, was die Anleger freut', 'Zeta meldet einen Verlust']],
  [['To dobry rok dla Acme', 'Zeta traci, by potem zyskać']],
  [['アクメの利益が増加した']],
])('there are no checks for %o', (texts) => {
  expect(behaviourLanguage(texts)).toBeUndefined();
});
