import { readFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { vaderValences } from '../../../src/ablate/baselines/vader.js';
import { toneRows } from '../../../src/studies/tone/rows.js';
import { studyTone, type ToneOptions } from '../../../src/studies/tone/tone.js';
import { cli, expectFailure } from '../../support/cli.js';
import { askPython } from '../../support/python.js';
import { folderOf, INLINE_XBRL, submission, TYPED } from '../filings/samples.js';

const LISTS = {
  negative: ['loss', 'weak', 'unable', 'closed', 'risk'],
  positive: ['gain', 'good', 'improve'],
  uncertainty: ['may', 'risk'],
};

function toneOf(rows: (string | object)[], options: Partial<ToneOptions> = {}, lists: object = LISTS) {
  const lines = rows.map((row) => JSON.stringify(typeof row === 'string' ? { text: row } : row));
  const folder = folderOf({ 'texts.jsonl': lines.join('\n'), 'words.json': JSON.stringify(lists) });
  return studyTone({ files: join(folder, 'texts.jsonl'), lexicon: join(folder, 'words.json'), ...options });
}
const firstOf = async (text: string, options?: Partial<ToneOptions>, lists?: object) =>
  (await toneOf([text], options, lists)).documents[0]!;

describe('counting', () => {
  test('is as by hand', async () => {
    // the, firm, loss, was, one, time, risk, may, gain, constructor
    const text = "The firm's 2015 LOSS was a one-time risk; it may gain $1.5 https://t.co/loss constructor";
    expect(await firstOf(text)).toMatchObject({
      words: 10,
      counts: { negative: 2, positive: 1, uncertainty: 2 },
      proportional: { negative: 0.2 },
      net: -0.1,
    });
    expect((await firstOf(text, { minLetters: 1 })).words).toBe(12);
  });

  test.each([
    ['It is no good', 0, 1],
    ['It isn’t a $1.5 loss or gain', 2, 0],
    ['Not weak, weak', 1, 1],
    ['Not weak but weak', 1, 1],
    ['Not sure\n\nGood', 1, 0],
    ['Unable to improve', 0, 2],
    ['Including but not limited to loss', 0, 1],
    ['Not only good', 1, 0],
  ])('with negation, "%s" has %i positive and %i negative words', async (text, positive, negative) => {
    const { withNegation, words } = await firstOf(text);
    expect(withNegation).toEqual({
      positive: positive / words!,
      negative: negative / words!,
      net: (positive - negative) / words!,
    });
  });

  test('takes the longest phrase, and a short word that has a polarity', async () => {
    const lists = {
      negative: ['risk', 'write-off', ':('],
      positive: ['low risk', 'up'],
      uncertainty: ['risk'],
    };
    expect(await firstOf('Low risk, risk of a write off; up', {}, lists)).toMatchObject({
      words: 6,
      counts: { negative: 2, positive: 2, uncertainty: 2 },
    });
  });

  test('by lemmas finds inflected forms, and keeps a listed form apart from its lemma', async () => {
    const text = 'Losses improved; we close what closed, constructor';
    expect((await firstOf(text)).counts).toMatchObject({ negative: 1, positive: 0 });
    expect(await firstOf(text, { lemmatize: true })).toMatchObject({
      words: 6,
      counts: { negative: 2, positive: 1 },
    });
  });

  test('cuts Chinese into words, and gives no tone in a language that the dictionary lacks', async () => {
    const lists = { negative: ['亏损'], positive: ['增长'] };
    const { documents, dropped } = await toneOf(
      ['公司没有亏损，收入增长。', 'A loss.'],
      { vader: true },
      lists,
    );
    expect(documents[0]).toMatchObject({
      words: 5,
      counts: { negative: 1, positive: 1 },
      withNegation: { net: 0.4 },
      vader: null,
    });
    expect(dropped).toEqual({ 'in Latin letters, unlike the dictionary': 1 });
    await expect(toneOf(['公司没有亏损。'])).rejects.toThrow(/in simplified Chinese.*--lexicon/);
  });

  test('reads Chinese that has a space after each character', async () => {
    const lists = { negative: ['亏损'], positive: ['增长'] };
    const { documents } = await toneOf(['公 司 没 有 亏 损 ， 收 入 增 长 。'], {}, lists);
    expect(documents[0]).toMatchObject({ words: 5, counts: { negative: 1, positive: 1 } });
  });

  test('gives null where a measure is undefined', async () => {
    const { documents } = await toneOf(['loss', ':) 12'], { vader: true }, { negative: ['loss'] });
    expect(documents).toMatchObject([
      { proportional: { negative: 1 }, tfidf: { negative: null }, net: null },
      { proportional: null, problem: 'no words', vader: { counts: { positive: 1 } } },
    ]);
  });
});

test("a category's count takes no column that means something else", async () => {
  const [row] = toneRows(await toneOf(['flat form form'], {}, { neutral: ['flat'], form: ['form'] }));
  expect(row).toMatchObject({ neutral_matches: 1, form_matches: 2, form: null });
  expect(row).not.toHaveProperty('neutral');
});

test('the tones match scikit-learn and vaderSentiment', async () => {
  const others = 'the of sales GREAT very not but , 12 ! happy bad fine hope okay like lucky :)'.split(' ');
  const word = fc.constantFrom(...Object.values(LISTS).flat(), ...others);
  const texts = fc
    .sample(fc.array(word, { maxLength: 400, size: 'max' }), { seed: 1, numRuns: 40 })
    .map((words) => `Net sales ${words.join(' ')}`);
  const expected = askPython<{
    words: number[];
    categories: Record<string, { proportional: number[]; tfidf: number[]; correlation: number }>;
    vader: { compound: number; pos: number; counts: object; valences: number[] }[];
  }>('tone.py', { texts, lists: LISTS });
  const { documents, correlations } = await toneOf(texts, { vader: true });
  const near = (values: number[]) => values.map((value) => expect.closeTo(value, 12));
  expect(documents.map(({ words }) => words)).toEqual(expected.words);
  for (const [name, category] of Object.entries(expected.categories)) {
    expect(documents.map(({ proportional }) => proportional![name])).toEqual(near(category.proportional));
    expect(documents.map(({ tfidf }) => tfidf![name])).toEqual(near(category.tfidf));
    expect(correlations[name]).toBeCloseTo(category.correlation, 12);
  }
  expected.vader.forEach(({ compound, pos, counts, valences }, at) => {
    expect(vaderValences(texts[at]!)).toEqual(near(valences));
    expect(documents[at]!.vader).toMatchObject({
      compound: expect.closeTo(compound, 3),
      positive: expect.closeTo(pos, 2),
      counts,
    });
  });
});

test('top words, trends and abnormal returns are as by hand', async () => {
  const days = ['2015-01-02', '2015-01-05', '2015-01-06', '2015-01-07', '2015-01-08', '2015-01-09'];
  const series = (closes: number[]) => days.map((date, at) => ({ firm: 'A', date, adjclose: closes[at] }));
  const saturday = { firm: 'A', date: '2015-01-03', sector: 'Tools' };
  const tone = await toneOf(
    [
      ...['loss loss', 'loss sales', 'weak sales', 'good sales', 'more sales'].map((text) => ({
        ...saturday,
        text,
      })),
      { firm: 'B', date: '2016-05-01', text: 'loss gain' },
    ],
    { prices: series([100, 90, 95, 99, 110, 50]), market: series([10, 11, 12, 13, 10.4, 9]) },
  );
  expect(tone.topWords.negative).toMatchObject([
    { word: 'loss', count: 4, share: 0.8, documents: 3 },
    { word: 'weak', count: 1 },
  ]);
  expect(
    tone.trends.map(({ year, sector, documents, proportional }) => [
      year,
      sector,
      documents,
      proportional.negative,
    ]),
  ).toEqual([
    [2015, null, 5, 0.4],
    [2016, null, 1, 0.5],
    [null, 'Tools', 5, 0.4],
    [2015, 'Tools', 5, 0.4],
  ]);
  expect(tone.documents[0]!.abnormalReturn).toBeCloseTo(0.1 - 0.04, 12);
  expect(tone.incomplete).toEqual({ 'no return: the firm is not among the prices': 1 });
  expect(tone.returns!.map(({ group, documents }) => [group, documents])).toEqual([
    [1, 2],
    [3, 2],
    [5, 1],
  ]);
  expect(toneRows(tone, 'quarter')[5]).toMatchObject({
    firm: 'B',
    period: '2016Q2',
    negative: 1,
    negative_share: 0.5,
    abnormal_return: null,
  });
});

test('the command scores what it can, names the rest, and writes a table and a report', async () => {
  const cwd = folderOf({
    'in/k.htm': INLINE_XBRL,
    'in/q.txt': submission(TYPED),
    'in/short.txt': 'A loss.',
    'words.json': JSON.stringify({ ...LISTS, '../<b>': ['mill'] }),
  });
  const args = ['study', 'tone', '--lexicon', 'words.json', '--section', 'mda'];
  const { code, stdout, stderr } = await cli([...args, 'in', '--json', '--out', 'out'], { cwd });
  expect([code, stderr]).toEqual([0, expect.stringContaining('in/short.txt: no MD&A section.')]);
  expect(JSON.parse(stdout).documents).toMatchObject([
    { firm: 'ACM', words: 23, proportional: { negative: 3 / 23 } },
    { firm: 'ACM', words: 17, proportional: { negative: 0 } },
    { words: null, proportional: null, problem: 'no MD&A section' },
  ]);
  expect(readFileSync(join(cwd, 'out/documents.csv'), 'utf8')).toMatch(
    /^in\/q.txt,1994,ACM,1994-03-21,Manufacturing/m,
  );
  expect(readFileSync(join(cwd, 'out/report.html'), 'utf8')).not.toContain('<b>');
  const elsewhere = join(folderOf({}), 'out');
  await studyTone({ files: join(cwd, 'in'), lexicon: join(cwd, 'words.json'), out: elsewhere });
  for (const file of ['documents.csv', 'report.html', 'tables/first-documents.md']) {
    expect(readFileSync(join(elsewhere, file), 'utf8')).toContain('in/q.txt');
    expect(readFileSync(join(elsewhere, file), 'utf8')).not.toContain(basename(cwd));
  }
  expectFailure(await cli([...args, 'in/short.txt'], { cwd }), 2, /short.txt has no tone: no MD&A section/);
  await expect(studyTone({ files: cwd, out: join(cwd, 'out') })).rejects.toThrow(/not empty/);
});
