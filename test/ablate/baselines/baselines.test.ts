import { describe, expect, it } from 'vitest';
import { readingsOf, runBaselines } from '../../../src/ablate/baselines/baselines.js';
import { contextOf } from '../../../src/ablate/baselines/context.js';
import { hasNegation, signOf } from '../../../src/ablate/baselines/polar-words.js';
import { findMentions } from '../../../src/data/text/spans.js';
import { likeliest } from '../../../src/infer/engines/engine.js';

const lexicon = {
  positive: ['gains', 'cuts losses', '上涨'],
  negative: ['slumps', 'losses', 'no', '下跌'],
  neutral: ['flat'],
};
const labels = ['negative', 'neutral', 'positive'];
const row = (text: string, entity: string, label = 'neutral') => ({
  text,
  entity,
  label,
  spans: findMentions(text, entity).spans,
});

describe('reading a text', () => {
  it.each([
    ['Acme gains', [1]],
    ['Acme cuts losses', [1]],
    ['Acme sees no gains', [-1]],
    ['Acme didn’t report losses', [1]],
    ['Acme is not flat, gains', [-0, 1]],
    ['Acme not only gains', [1]],
    ['Acme not in the news as it gains', [1]],
    ['Acme股价没有上涨', [-1]],
    ['Acme股价不断下跌，未来上涨', [-1, 1]],
  ])('signs the words of %s', (text, signs) => {
    expect(readingsOf([row(text, 'Acme')], lexicon)[0]!.polarWords.map(signOf)).toEqual(signs);
  });

  it('tells a negation from its lookalikes', () => {
    expect(['No deal', '尚未盈利', 'Nothing but notes', '不断增长', 'No. 1 maker'].map(hasNegation)).toEqual([
      true,
      true,
      false,
      false,
      false,
    ]);
  });

  it("masks the target, and finds its clause and each word's distance", () => {
    expect(contextOf(row('😀 Bolt slumps as Gains Inc. rises; ok', 'Gains Inc'))).toEqual({
      words: ['😀', 'bolt', 'slumps', 'as', '<target>', '.', 'rises', ';', 'ok'],
      distances: [-4, -3, -2, -1, 0, 1, 2, 3, 4],
      inClause: [false, false, false, false, true, true, true, false, false],
    });
  });
});

describe.each([
  ['English', ['slumps', 'is flat', 'gains'], (a: string, b: string) => `${a} while ${b}`, ' '],
  ['Chinese', ['下跌', '开会', '上涨'], (a: string, b: string) => `${a}，而${b}`, ''],
])('baselines in %s', (_, verbs, joined, space) => {
  const rowsOf = (prefix: string, texts: number) =>
    Array.from({ length: texts }, (_, text) => {
      const [names, classes] = [
        [`${prefix}a${text}`, `${prefix}b${text}`],
        [text % 3, Math.floor(text / 3) % 3],
      ];
      const written = joined(names[0] + space + verbs[classes[0]!], names[1] + space + verbs[classes[1]!]);
      return names.map((name, index) => row(written, name, labels[classes[index]!]));
    }).flat();
  const task = { labels, lexicon, train: rowsOf('T', 45), validation: rowsOf('V', 9), test: rowsOf('X', 9) };

  it('give two unseen entities of one text their own labels, without reading the test labels', async () => {
    const baselines = await runBaselines({
      ...task,
      test: task.test.map((example) => ({ ...example, label: 'neutral' })),
    });
    const able = baselines.filter(({ name }) => /TF-IDF|counts/.test(name));
    expect(able).toHaveLength(7);
    for (const { name, test } of able)
      expect(
        test.map((scores) => labels[likeliest(scores)]),
        name,
      ).toEqual(task.test.map(({ label }) => label));
  });
});

it('leaves out the signed methods for other labels, and copes with rows that share no word', async () => {
  const rows = [row('Acme', 'Acme', 'buy'), row('Bolt x', 'Bolt', 'sell'), row('y Cog', 'Cog', 'sell')];
  const baselines = await runBaselines({
    labels: ['buy', 'hold', 'sell'],
    lexicon,
    train: rows,
    validation: rows,
    test: [],
  });
  expect(baselines.map(({ name }) => name).filter((name) => !name.startsWith('TF-IDF'))).toEqual([
    'majority class',
  ]);
  expect(baselines[0]!.settings).toBe('sell');
  for (const { validation } of baselines)
    for (const scores of validation) expect(scores[0]! + scores[1]! + scores[2]!).toBeCloseTo(1);
});

it('reads the words around every mention of a long text, and not all between them', () => {
  const text = `Acme met. ${'Nothing here. '.repeat(1000)}Then Acme slumps`;
  const { words } = contextOf({ text, entity: 'Acme', spans: findMentions(text, 'Acme').spans });
  expect([words.slice(0, 2), words.slice(-3)]).toEqual([
    ['<target>', 'met'],
    ['then', '<target>', 'slumps'],
  ]);
  expect(words.length).toBeLessThan(1000);
});

it("gives VADER the sentence of every mention, and no other's", async () => {
  const rows = [
    row('Acme met. Bolt won a great, superb prize. Then Acme failed. Cog is happy', 'Acme', 'negative'),
    row('Acme met. Bolt had an awful, tragic crisis. Then Acme won. Cog is sad', 'Acme', 'positive'),
    row('Acme met. Bolt won. Then Acme said that Acme met', 'Acme', 'neutral'),
  ];
  const baselines = await runBaselines({ labels, lexicon, train: rows, validation: rows, test: rows });
  const { test } = baselines.find(({ name }) => name.startsWith('VADER'))!;
  expect(test.map((scores) => labels[likeliest(scores)])).toEqual(rows.map(({ label }) => label));
});
