import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';

const read = (name: string) => readFileSync(packageFile(`assets/${name}`), 'utf8');
const readLists = (name: string): Record<string, string[]> => JSON.parse(read(name));
const readEntries = (name: string) => Object.values(readLists(name)).flat();
const readRows = (name: string): { text: string; entity: string; label: string }[] =>
  read(name)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

/** The numbers in a file's row of a table in assets/README.md. */
function statedCounts(name: string): number[] {
  const row = read('README.md')
    .split('\n')
    .find((line) => line.startsWith(`| \`${name}\``))!;
  return row.match(/\d[\d,]*/g)!.map((count) => Number(count.replaceAll(',', '')));
}

describe.each([
  ['lexicon-en.json', /^[a-z\d]+([ -][a-z\d]+)*$/],
  // Chinese matches substrings, so a single character would match inside unrelated words.
  ['lexicon-zh.json', /^\p{sc=Han}{2,}$/u],
])('%s', (name, form) => {
  const lists = readLists(name);
  const entries = readEntries(name);

  test('has the stated counts, and at least 1,500 entries', () => {
    expect(Object.keys(lists)).toEqual(['positive', 'negative', 'neutral']);
    expect(Object.values(lists).map((list) => list.length)).toEqual(statedCounts(name));
    expect(entries.length).toBeGreaterThanOrEqual(1500);
  });

  test('has no entry twice, in one list or in two', () => {
    expect(entries.toSorted().filter((entry, at, sorted) => entry === sorted[at - 1])).toEqual([]);
  });

  test('is sorted, and holds only plain lower-case words and phrases', () => {
    for (const list of Object.values(lists)) expect(list).toEqual(list.toSorted());
    expect(entries.filter((entry) => !form.test(entry))).toEqual([]);
  });
});

test.each([
  ['lexicon-en.json', 'pares losses', 'losses'],
  ['lexicon-en.json', 'gains', 'pares gains'],
  ['lexicon-zh.json', '亏损收窄', '亏损'],
  ['lexicon-zh.json', '看好', '不看好'],
  ['lexicon-zh.json', '撤销退市风险警示', '退市风险警示'],
  ['lexicon-zh.json', '超预期', '不及预期'],
])('%s has "%s" as positive and "%s" as negative', (name, good, bad) => {
  const { positive, negative } = readLists(name);
  expect(positive).toContain(good);
  expect(negative).toContain(bad);
});

test.each(['提高开工率', '大量产品', '物流标准', '通过会议', '增值税', '所有利息'])(
  'no Chinese entry arises by chance in %s',
  (text) => {
    expect(readEntries('lexicon-zh.json').filter((entry) => text.includes(entry))).toEqual([]);
  },
);

describe.each(['demo-en.jsonl', 'demo-zh.jsonl'])('%s', (name) => {
  const rows = readRows(name);

  test('has canonical rows, each with its entity in its text and none repeated', () => {
    expect(new Set(rows.map((row) => Object.keys(row).join()))).toEqual(new Set(['text,entity,label']));
    expect(rows.filter(({ text, entity }) => entity === '' || !text.includes(entity))).toEqual([]);
    expect(new Set(rows.map(({ text, entity }) => `${text}\n${entity}`)).size).toBe(rows.length);
  });

  test('has the stated counts', () => {
    const labelsByText = new Map<string, string[]>();
    for (const { text, label } of rows) labelsByText.set(text, [...(labelsByText.get(text) ?? []), label]);
    const mixes = [...labelsByText.values()].map((labels) => labels.toSorted().join());
    expect([
      labelsByText.size,
      new Set(rows.map(({ entity }) => entity)).size,
      rows.length,
      ...['negative', 'neutral', 'positive'].map((label) => rows.filter((row) => row.label === label).length),
      mixes.filter((mix) => mix === 'negative,positive').length,
      mixes.filter((mix) => mix === 'negative,neutral' || mix === 'neutral,positive').length,
    ]).toEqual(statedCounts(name));
  });
});

test('the Chinese demo set has capitals, and *ST gives no label away', () => {
  const rows = readRows('demo-zh.jsonl');
  const labels = rows.filter(({ entity }) => entity.startsWith('*ST')).map(({ label }) => label);
  expect(new Set(labels)).toEqual(new Set(['negative', 'neutral', 'positive']));
  expect(rows.some(({ text }) => text.includes('A股'))).toBe(true);
});
