import { join } from 'node:path';
import fc from 'fast-check';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import writeExcelFile from 'write-excel-file/node';
import { readDictionary } from '../../src/data/lexicon/dictionary.js';
import { InputError } from '../../src/errors.js';
import { scratchFolder } from './files.js';

const { folder, write } = scratchFolder();
const read = (name: string, content: string | Buffer) => readDictionary(write(name, content));
const polaritiesOf = async (name: string, content: string | Buffer) =>
  Object.fromEntries((await read(name, content)).polarities);
const listsOf = ({ categories }: { categories: Map<string, Set<string>> }) =>
  Object.fromEntries([...categories].map(([name, entries]) => [name, [...entries]]));

test.each([
  ['a.csv', 'word,category\nGain,Positive\nFALSE,negative\nNULL,NEG\n'],
  [
    'a.csv',
    'Our words\n\nid;Sentiment;Term\r\n1;bullish;gain\r\n;;\r\n2;bearish; false \r\n3;bearish;null\r\n',
  ],
  ['a.csv', '"Word";"Polarity"\n"GAIN";1\n"FALSE";-1\n"NULL";-1\n'],
  ['a.csv', 'word;score\rgain;0,5\rfalse;−1,5\rnull;-2\r'],
  ['a.csv', 'gain,positive\nfalse,negative\nnull,negative\n'],
  ['a.csv', 'Wort,Wert\ngain,2\nfalse,-1\nnull,-3\n'],
  ['a.csv', 'Positive,Negative\ngain,false\n,null\n'],
  ['a.csv', 'Word;Negative;Positive\nGAIN;0;2009\nFALSE;2009;0\nNULL;2014;0\nTABLE;0;0\n'],
  ['a.txt', 'gain\t1.5\t0.8\t[1, 2]\nfalse\t-1.5\t0.8\t[-1, -2]\nnull\t-0.1\t0.3\t[0, -1]\n'],
  ['a.txt', 'gain\tpositive\t1\ngain\tnegative\t0\nfalse\tnegative\t1\nnull\tnegative\t1\n'],
  ['a.txt', 'gain 2\nfalse -1\nnull -0.5\n'],
  ['a.txt', '; A comment, with a comma\nPositive\ngain\n\nNegative\nfalse\nnull\n'],
  ['a.cat', 'NEGATIVE\r\n\tFALSE (1)\r\n\tNULL (1)\r\nPOSITIVE\r\n\tGAIN (1)\r\n'],
  ['a.json', '{"gain": 1, "false": -1, "null": -2}'],
  ['a.yaml', 'positive:\r  - gain\rnegative:\r  - FALSE\r  - NULL\r'],
  ['a.words', 'positive:\n  - gain\nnegative: [FALSE, NULL]\nneutral:\n'],
])('%s holding %j gives the same three words', async (name, content) => {
  expect(await polaritiesOf(name, content)).toEqual({
    gain: 'positive',
    false: 'negative',
    null: 'negative',
  });
});

test.each([
  'word,score\nloss,-1\ntotal,-2\ncut,-1\nTotal,-4\n',
  'word,category\nloss,negative\ntotal,negative\ncut,negative\nGrand Total:,3\n',
  'Word;Negative;Positive\nloss;1;0\ntotal;1;0\ncut;1;0\n合计;3;0\n;;\n',
  'Negative\nloss\ntotal\ncut\nTOTAL\n',
  'loss,negative\ncut,negative\ntotal,negative\n',
])('only a last row of totals is no entry in %j', async (content) => {
  const { polarities, notes } = await read('a.csv', content);
  expect(Object.fromEntries(polarities)).toEqual({ loss: 'negative', total: 'negative', cut: 'negative' });
  expect(notes.map(({ kind }) => kind)).toEqual(content.endsWith('negative\n') ? [] : ['not an entry']);
});

test('a plain list takes its category from its name, or from the prefix that overrules that', async () => {
  const content = 'negative\nwrite  off\nloss\n';
  const words = { negative: ['negative', 'write off', 'loss'] };
  expect(listsOf(await read('LM_NegativeWords.txt', content))).toEqual(words);
  expect(listsOf(await readDictionary(`negative=${write('positive.txt', content)}`))).toEqual(words);
  expect(listsOf(await read('a=b uncertainty.csv', 'Word\nmaybe\n'))).toEqual({ uncertainty: ['maybe'] });
});

test('under a heading, the names of categories are words', async () => {
  const dictionary = await read('words.txt', 'Negative\nnegative\nuncertainty\nPositive\nbullish\n');
  expect(listsOf(dictionary)).toEqual({ negative: ['negative', 'uncertainty'], positive: ['bullish'] });
});

test('an accent gives the same entry however it is encoded', async () => {
  expect(listsOf(await read('negative.txt', 'de\u0301ficit\nd\u00e9ficit\n'))).toEqual({
    negative: ['d\u00e9ficit'],
  });
});

test('a Chinese list in GBK is read', async () => {
  const file = write('消极词.txt', iconv.encode('亏损\r\n下跌\r\n', 'gbk'));
  expect(listsOf(await readDictionary(file, { encoding: 'gbk' }))).toEqual({ negative: ['亏损', '下跌'] });
});

test('a master dictionary keeps every category, drops removed words and ignores its statistics', async () => {
  const dictionary = await read(
    'master.csv',
    'Word,Word Count,Negative,Positive,Uncertainty,Strong_Modal,Syllables\n' +
      'BEST,1,0,2012,0,2009,1\nCLOSED,1,-2020,0,0,0,1\nRISKY,0,2009,0,2009,0,1\nDESK,1,0,0,0,0,1\n',
  );
  expect(listsOf(dictionary)).toEqual({
    positive: ['best'],
    strong_modal: ['best'],
    negative: ['risky'],
    uncertainty: ['risky'],
  });
  expect(dictionary.notes).toMatchObject([
    { kind: 'removed', entry: 'CLOSED', place: 'line 3' },
    { kind: 'no category', entry: 'DESK', place: 'line 5' },
  ]);
});

test('a workbook has a sheet for each category, and its page of notes holds no words', async () => {
  const file = join(folder, 'book.xlsx');
  await writeExcelFile([
    { sheet: '说明', data: [['请引用']] },
    { sheet: 'negative', data: [['Negative Word'], ['亏损\r\n'], [false]] },
    { sheet: 'WeakModal', data: [['MIGHT']] },
  ]).toFile(file);
  const dictionary = await readDictionary(file);
  expect(listsOf(dictionary)).toEqual({ negative: ['亏损', 'false'], weak_modal: ['might'] });
  expect(dictionary.notes).toMatchObject([{ kind: 'not an entry', entry: '请引用' }]);
});

test("a General Inquirer word has its commonest sense's polarity, and POS is not positive", async () => {
  const dictionary = await read(
    'gi.csv',
    'Entry,Source,Positiv,Negativ,POS,Defined,Negate\r' +
      'FIRM#1,H4,,,,| 80% noun\rFIRM#2,H4,Positiv,,,| 20% adj\r' +
      'CHARGE#1,H4,Positiv,,,| 9% verb\rCHARGE#_10,H4,,Negativ,,| 91% noun\rTOP,H4,,,POS,|\rNOT,H4,,,,|,Negate\r',
  );
  expect(Object.fromEntries(dictionary.polarities)).toEqual({ charge: 'negative' });
  expect(listsOf(dictionary)).toEqual({
    positive: ['firm', 'charge'],
    negative: ['charge'],
    pos: ['top'],
    negate: ['not'],
  });
  expect(dictionary.notes.filter(({ kind }) => kind === 'rare sense').map(({ place }) => place)).toEqual([
    'line 3',
    'line 4',
  ]);
});

test('valences are kept, and an entry with both signs is left out with its places', async () => {
  const { valences, polarities, notes } = await read(
    'v.txt',
    'ok\t1.2\nok\t1.6\nsob\t-1\nsob\t2\nxd\t2.8\nXD\t2.7\n',
  );
  expect(Object.fromEntries(valences)).toEqual({ ok: 1.6, sob: 2, xd: 2.8 });
  expect([...polarities.keys()]).toEqual(['ok', 'xd']);
  expect(notes).toContainEqual({
    kind: 'conflict',
    place: 'line 3',
    entry: 'sob',
    cause: 'it is negative here and positive at line 4',
  });
});

test.each([
  ['words.txt', 'gain\nloss\n', /words\.txt: nothing says what category.*negative=/],
  ['non-negative.txt', 'gain\n', /nothing says what category/],
  ['a.csv', 'word,label\ngain,1\nloss,0\n', /line 2: no score is below 0/],
  ['a.csv', 'word,score\ngain,1\nloss,-1\ncut,bad\n', /line 4: "cut" has "bad"/],
  [
    'a.csv',
    'word,category\ngain,postive\nloss,negative\n',
    /line 2: the category "postive" looks like a slip/,
  ],
  ['a.csv', 'word,negative\nloss,maybe\n', /line 2: "maybe" under negative is not a mark/],
  ['a.csv', 'word,score\nloss,(1)\ncut,(2)\ngain,1\n', /line 2: "loss" has "\(1\)"/],
  ['a.csv', 'word,notes\nloss,bad\n', /line 1: no column gives a category/],
  ['negative.csv', 'loss\ncut\nfraud\nfine,penalty\n', /line 4: .*one entry a line/],
  ['negative.txt', '# nothing yet\n', /it has no words/],
  ['a.csv', 'Negative,Positive\n0,2009\n2011,0\n', 'line 2: there are numbers, but no words'],
])('%s holding %j is refused', async (name, content, message) => {
  await expect(read(name, content)).rejects.toThrow(InputError);
  await expect(read(name, content)).rejects.toThrow(message);
});

test('every row of a table is taken or noted, and its order does not matter', async () => {
  const row = fc.tuple(
    fc.constantFrom('gain', 'GAIN', 'term', 'word', 'positive', 'null', 'cut back', 'fail*', '上涨'),
    fc.constantFrom('positive', 'negative', 'neutral'),
  );
  const csv = (rows: string[][]) => rows.map((cells) => `${cells.join(',')}\n`).join('');
  await fc.assert(
    fc.asyncProperty(fc.array(row, { minLength: 2 }), fc.boolean(), async (rows, headed) => {
      const header = headed ? [['word', 'category']] : [];
      const { polarities, notes } = await read('p.csv', csv([...header, ...rows]));
      expect(polarities.size + notes.length).toBe(rows.length);
      const undisputed = rows.filter(
        ([word, side]) =>
          word !== 'fail*' &&
          rows.every(([other, its]) => other.toLowerCase() !== word.toLowerCase() || its === side),
      );
      const expected = Object.fromEntries(undisputed.map(([word, side]) => [word.toLowerCase(), side]));
      expect(Object.fromEntries(polarities)).toEqual(expected);
      expect(await polaritiesOf('p.csv', csv([...header, ...rows.toReversed()]))).toEqual(expected);
    }),
    { seed: 1, numRuns: 60 },
  );
});
