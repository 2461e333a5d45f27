import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Matcher } from '../../src/data/lexicon/matching.js';
import { predict } from '../../src/infer/predict/predict.js';
import { type Clause, collectClauses } from '../../src/studies/contexts/collect.js';
import { openJudge } from '../../src/studies/contexts/sentiment.js';
import { Spill } from '../../src/studies/contexts/spill.js';
import { readDocuments } from '../../src/studies/filings/documents.js';
import { modelCoverage } from '../../src/studies/language/coverage.js';
import { languageOf, NOT_ENGLISH } from '../../src/studies/language/languages.js';
import { studyIndex } from '../../src/studies/news/news-index.js';
import { scoreNews } from '../../src/studies/news/score-news.js';
import { studyTone } from '../../src/studies/tone/tone.js';
import { countingModel } from '../infer/counting-model.js';
import { folderOf } from './filings/samples.js';

const GERMAN = 'Acme verfehlt erneut die eigenen Ziele';
const ENGLISH = 'Acme posts a heavy loss for the year';
const GERMAN_WORDS = {
  negative: 'verfehlt verlust schwach pleite klage krise rückgang'.split(' '),
  positive: 'gewinn wachstum steigt erfolg zuwachs'.split(' '),
};
const germanList = () => join(folderOf({ 'de.json': JSON.stringify(GERMAN_WORDS) }), 'de.json');
const newsOf = (...items: [firm: string, text: string][]) =>
  items.map(([firm, text]) => ({ date: '2015-07-31', firm, text }));

test.each([
  [ENGLISH, 'English'],
  ['ACME POSTS A HEAVY LOSS FOR THE YEAR', 'English'],
  ['Acme Q3 adj shr $1.10 vs est', 'Latin letters'],
  ['Rajnikant Venkataraman joins Bhushan Infratech', 'Latin letters'],
  ['Banco de Chile, Banco de Bogotá slump', 'Latin letters'],
  ['Ursula von der Leyen slams Volkswagen', 'Latin letters'],
  ['Banco de Chile anuncia pérdidas millonarias', NOT_ENGLISH],
  ['Vanke (万科) warns that its profit will fall', 'English'],
  [GERMAN, NOT_ENGLISH],
  ["Acme chute en Bourse après l'avertissement", NOT_ENGLISH],
  ['ACME CIERRA EL TRIMESTRE CON PÉRDIDAS', NOT_ENGLISH],
  [`${'Annual report of the company. '.repeat(20)}${`${GERMAN}. `.repeat(500)}`, NOT_ENGLISH],
  ['Acme Holdings терпит убытки', 'Cyrillic letters'],
  ['Acme 실적 부진', 'Korean'],
  ['Acme、通期の業績予想を下方修正', 'Japanese'],
  ['Acme 业绩亏损', 'simplified Chinese'],
  ['Acme 業績虧損', 'traditional Chinese'],
  ['Acme ზარალს აცხადებს', 'another script'],
])('the language of text %#', (text, language) => {
  expect(languageOf(text)).toBe(language);
});

describe('news', () => {
  test('that the dictionary cannot read is counted, and weighs on no index', async () => {
    const news = newsOf(['A', ENGLISH], ['A', GERMAN], ['A', 'Acme 실적 부진'], ['B', 'Acme 業績虧損']);
    const { rows, scored, dropped } = await studyIndex({ news });
    expect(rows).toMatchObject([{ firm: 'A', index: -1, count: 1 }]);
    expect(scored).toBe(1);
    expect(Object.keys(dropped)).toEqual(
      [NOT_ENGLISH, 'Korean', 'traditional Chinese'].map((name) => `in ${name}, unlike the dictionary`),
    );
  });

  test("that is too short to tell goes with the rest of its firm's", async () => {
    const news = newsOf(['A', 'Acme Pleite'], ['A', GERMAN], ['B', 'Bolt AGM'], ['B', ENGLISH]);
    const { rows, scored, dropped } = await studyIndex({ news });
    expect(rows).toMatchObject([{ firm: 'B', index: -0.5, count: 2 }]);
    expect([scored, ...Object.values(dropped)]).toEqual([2, 1, 1]);
    await expect(studyIndex({ news: news.slice(0, 2) })).rejects.toThrow(/dictionary cannot read.*--lexicon/);
  });

  test('is read by a dictionary in its language, alone or beside a longer one', async () => {
    const news = newsOf(['A', GERMAN], ['B', ENGLISH]);
    const indexBy = async (...lexicon: string[]) =>
      (await studyIndex({ news, lexicon })).rows.map(({ firm, index }) => `${firm} ${index}`);
    expect(await indexBy(germanList())).toEqual(['A -1']);
    expect(await indexBy('builtin', germanList())).toEqual(['A -1', 'B -1']);
  });
});

test('a document in a language that the dictionary lacks has no tone, nor a VADER score', async () => {
  const files = folderOf({ 'a.txt': ENGLISH, 'b.txt': GERMAN, 'c.txt': 'Acme терпит убытки' });
  expect((await studyTone({ files, vader: true })).documents).toMatchObject([
    { counts: { negative: 1 } },
    { net: null, vader: null, problem: `in ${NOT_ENGLISH}, unlike the dictionary` },
    { net: null, vader: null, problem: 'in Cyrillic letters, unlike the dictionary' },
  ]);
  expect((await studyTone({ files, vader: true, lexicon: germanList() })).documents[1]).toMatchObject({
    counts: { negative: 1 },
    vader: null,
  });
});

test('a model with an English vocabulary reads German only if its dictionary is German', async () => {
  const { model } = await countingModel();
  await expect(studyIndex({ news: newsOf(['A', GERMAN]), model })).rejects.toThrow(
    /model cannot read.*--model/,
  );
  const { preprocessor } = model.parts;
  const matcher = await Matcher.build({ ...GERMAN_WORDS, neutral: [] }, preprocessor.tokenizer);
  expect(modelCoverage({ ...preprocessor, matcher }).problemOf(NOT_ENGLISH)).toBeUndefined();
});

test("a model's index leaves out a script that it never learned, and reads a long item's later mention", async () => {
  const { model } = await countingModel();
  const story = (verb: string) => `Acme met.${' It was the day.'.repeat(30)} Acme ${verb}.`;
  const texts = [story('rose'), 'Acme терпит убытки', story('fell')];
  const aliases = [{ name: 'A', aliases: ['Acme'] }];
  const news = newsOf(...texts.map((text): [string, string] => ['A', text]));
  const { mentions, dropped } = await scoreNews({ news, model, aliases, score: 'probability' });
  const expected = await predict({ model, data: [texts[0], texts[2]].map((text) => ({ text })), aliases });
  expect(expected.map(({ windows }) => windows)).toEqual([2, 2]);
  expect([...mentions.score]).toEqual(expected.map(({ score }) => expect.closeTo(score!, 6)));
  expect(mentions.score[0]).not.toBe(mentions.score[1]);
  expect(dropped).toEqual({ 'the model cannot read it': 1 });
});

test('a clause or a document that cannot be read has no place in the shares of contexts', async () => {
  const texts = [GERMAN, '万科亏损|万科业绩增长', `${ENGLISH}|万科亏损|Acme fell again`];
  const files = folderOf(Object.fromEntries(texts.map((text, at) => [`${at}.txt`, text])));
  const judge = await openJudge({ model: (await countingModel()).model });
  const spill = await Spill.in<Clause>(folderOf({}));
  const corpus = await collectClauses(readDocuments([files]), (text) => text.split('|'), judge, spill);
  await spill.close();
  expect(corpus).toMatchObject({ count: 2, documents: [{ clauses: 2 }] });
  expect(corpus.dropped).toEqual({
    [`in ${NOT_ENGLISH}, unlike the model`]: 1,
    'the model cannot read it': 1,
  });
});
