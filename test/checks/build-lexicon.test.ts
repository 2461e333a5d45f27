import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { buildLexicon } from '../../src/checks/build-lexicon.js';
import { checkData } from '../../src/checks/check-data.js';
import { builtFromLines } from '../../src/data/lexicon/built-from.js';
import { contextsOf } from '../../src/data/lexicon/contexts.js';
import { readDictionary } from '../../src/data/lexicon/dictionary.js';
import { readLexicons } from '../../src/data/lexicon/lexicon.js';
import { proposeWords } from '../../src/data/lexicon/log-odds.js';
import { datasetFromRows } from '../../src/data/rows/dataset.js';
import type { Row } from '../../src/data/rows/example.js';
import { textHash } from '../../src/data/text/same-text.js';
import { readRun } from '../../src/run/folder.js';
import { scratchFolder } from '../data/files.js';
import { toyRows, writeRows, writeTinyEncoder } from '../support/tiny.js';
import { expectRefusal, trainToy } from '../train/toy.js';

const { folder, write } = scratchFolder();
const data = toyRows(120);
const contexts = (rows: Row[]) =>
  contextsOf(datasetFromRows(rows, { labelled: true }).examples).map(({ label, words }) => [
    label,
    [...words],
  ]);
const found = async (options: Parameters<typeof buildLexicon>[0]) =>
  Object.fromEntries((await buildLexicon(options)).words.map(({ word, category }) => [word, category]));

test('a word goes to the nearest entity, and names, codes and links to none', () => {
  const text = '😀 Acme gains sharply, says Goldman, as rival Best Buy slumps $BBY https://t.co/abc';
  expect(
    contexts([
      { text, entity: 'Acme', label: 'positive' },
      { text, entity: 'Best Buy', label: 'negative' },
    ]),
  ).toEqual([
    ['positive', ['gains', 'sharply', 'says']],
    ['negative', ['as', 'rival', 'slumps']],
  ]);
});

test("the statistic is Monroe, Colaresi and Quinn's, worked by hand", () => {
  const many = (count: number, label: string, word: string) =>
    Array(count).fill({ label, words: new Set([word]) });
  const proposals = proposeWords([
    ...many(18, 'positive', 'up'),
    ...many(2, 'neutral', 'up'),
    ...many(32, 'positive', 'the'),
    ...many(48, 'neutral', 'the'),
  ]);
  // The prior is 2 of 10: (ln(20/40) − ln(4/56)) / √(1/20 + 1/4) = ln 7 / √0.3
  expect(proposals).toEqual([
    { word: 'up', category: 'positive', z: expect.closeTo(3.55273, 4), texts: 18, otherTexts: 2 },
  ]);
});

test('it finds the words that decide the labels, but not those of a given dictionary', async () => {
  expect(await found({ data })).toEqual({ rose: 'positive', fell: 'negative' });
  expect(await found({ data, lexicon: [write('positive.txt', 'rose')] })).toEqual({ fell: 'negative' });
});

test('it finds Chinese words, and not a firm that only ever has bad news', async () => {
  const rows = Array.from({ length: 60 }, (_, day) => {
    const [entity, verb, label] = day % 2 ? ['苹果', '涨停', 'positive'] : ['华泽钴镍', '亏损', 'negative'];
    return { text: `${day}日，${entity}今天${verb}。`, entity, label };
  });
  const spaced = rows.map((row) => ({ ...row, text: [...row.text].join(' ') }));
  for (const data of [rows, spaced])
    expect(await found({ data })).toEqual({ 涨停: 'positive', 亏损: 'negative' });
});

test('the words and their evidence come from just the texts that train trains on', async () => {
  const set = { 'data.splitSeed': 3, 'data.validationShare': 0.3 };
  const { seen } = readRun((await trainToy({ data, set })).run);
  const trained = data.filter(({ text }) => seen.trained.includes(textHash(text)));
  const built = await buildLexicon({ data, set });
  expect(built.heldOut).toBe(seen.validation.length);
  expect(built.words).toEqual(
    (await buildLexicon({ data: trained, set: { 'data.validationShare': 0 } })).words,
  );
});

test.each(['csv', 'json', 'yaml'])(
  'a built .%s file is a dictionary, and is not overwritten',
  async (extension) => {
    const out = join(folder, `built.${extension}`);
    const { builtFrom, texts } = await buildLexicon({ data, out });
    expect(builtFrom).toHaveLength(texts);
    expect(await readDictionary(out)).toMatchObject({ builtFrom, notes: [] });
    expect(await readLexicons([out])).toEqual({ positive: ['rose'], negative: ['fell'], neutral: [] });
    await expectRefusal(buildLexicon({ data, out }), 'it exists, and --overwrite');
    await expectRefusal(buildLexicon({ data, out, lexicon: [out], overwrite: true }), 'it is the input');
  },
);

test('the texts that a list was built from outlast sorting and pruning', async () => {
  const builtFrom = Array.from({ length: 2500 }, (_, index) => textHash(String(index)));
  const [first, ...others] = builtFromLines(builtFrom);
  const sorted = ['word;category', `${first};`, 'fell;negative', ...others.map((line) => `"${line}";`)];
  for (const file of [
    write('sorted.csv', sorted.join('\r\n')),
    write('negative.txt', ['fell', first, ...others].join('\n')),
  ]) {
    const dictionary = await readDictionary(file);
    expect([dictionary.builtFrom, [...dictionary.polarities]]).toEqual([builtFrom, [['fell', 'negative']]]);
  }
});

test('data check reports a split that validates on texts that chose the words', async () => {
  const out = join(folder, 'checked.csv');
  await buildLexicon({ data, out });
  const options = { data, lexicon: [out], encoder: writeTinyEncoder(join(folder, 'tiny')) };
  expect((await checkData(options)).refusals).toEqual([]);
  expect((await checkData({ ...options, set: { 'data.splitSeed': 5 } })).refusals).toEqual([
    expect.stringMatching(/checked.csv: the labels of \d+ of the \d+ texts that would validate/),
  ]);
});

test('it never writes over its data, and needs a polar label', async () => {
  const file = writeRows(join(folder, 'rows.json'), data);
  const before = readFileSync(file);
  await expectRefusal(buildLexicon({ data: file, out: file, overwrite: true }), 'it is the input');
  expect(readFileSync(file)).toEqual(before);
  await expectRefusal(
    buildLexicon({ data: data.map((row) => ({ ...row, label: row.entity })) }),
    'positive or negative',
  );
});
