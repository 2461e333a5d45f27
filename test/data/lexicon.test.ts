import { join } from 'node:path';
import { expect, test } from 'vitest';
import {
  defaultLexicons,
  describeLexicons,
  readLexicons,
  resolveLexicon,
} from '../../src/data/lexicon/lexicon.js';
import { InputError } from '../../src/errors.js';
import { scratchFolder, writeFiles } from '../support/machine.js';

async function read(files: Record<string, string>, notices: string[] = []) {
  const folder = scratchFolder();
  writeFiles(folder, files);
  return readLexicons(
    Object.keys(files).map((name) => join(folder, name)),
    {
      onEvent: (event) => void (event.type === 'notice' && notices.push(event.message)),
    },
  );
}

test('the later of two dictionaries wins, and NULL and FALSE are words', async () => {
  expect(
    await read({ 'a.json': '\uFEFF{"positive": ["Gain", "cut"]}', 'b.yaml': 'negative: [CUT, NULL, FALSE]' }),
  ).toEqual({
    positive: ['gain'],
    negative: ['cut', 'null', 'false'],
    neutral: [],
  });
});

test.each([
  ['{"positive": ["up"], "negative": ["Up"]}', /a\.json: "Up" is both positive and negative/],
  ['{"postive": ["up"]}', /a\.json: .*lists of words under "positive"/],
  ['{"positive": ["up"], "negatve": ["down"]}', /the category "negatve" looks like a slip/],
  ['{}', /a\.json: it has no words/],
])('%s is refused', async (content, message) => {
  await expect(read({ 'a.json': content })).rejects.toThrow(InputError);
  await expect(read({ 'a.json': content })).rejects.toThrow(message);
});

test('the built-in dictionary has all three categories', async () => {
  const { positive, negative, neutral } = await readLexicons(['builtin']);
  expect([
    positive.includes('surged'),
    negative.includes('profit warning'),
    neutral.includes('unchanged'),
  ]).toEqual([true, true, true]);
});

test('what the model does not get is counted, and a conflict inside a later file overrules nothing', async () => {
  const notices: string[] = [];
  const table = 'word,category\ncut,negative\ncut,neutral\ngain,negative\nmay,uncertainty\n';
  const lexicon = await read({ 'positive.txt': 'cut\ngain\n', 'b.csv': table }, notices);
  expect(lexicon).toEqual({ positive: ['cut'], negative: ['gain'], neutral: [] });
  expect(notices).toEqual([
    expect.stringContaining(
      'took 1 entry (conflict: 2; other categories, unused: uncertainty; overrules earlier files: 1)',
    ),
  ]);
  await expect(read({ 'litigious.txt': 'tort\n' })).rejects.toThrow('Its categories are litigious');
});

test('Chinese texts get the Chinese dictionary too, and Japanese ones do not', async () => {
  const among = (text: string, english: number) =>
    defaultLexicons([{ text }, ...Array(english).fill({ text: 'Acme rose' })]);
  expect(among('A股大涨', 3)).toEqual(['builtin', 'builtin-zh']);
  expect(among('A 股 大 涨', 3)).toEqual(['builtin', 'builtin-zh']);
  expect(among('A股大涨', 30)).toEqual(['builtin']);
  expect(among('株価が上昇した', 0)).toEqual(['builtin']);
  expect((await readLexicons(['builtin-zh'])).negative).toContain('亏损');
});

test('a published list is credited under any name, and other files are not', async () => {
  const folder = scratchFolder();
  writeFiles(folder, {
    'x.txt': 'ABANDONMENTS\nABDICATIONS\nMISAPPLICATIONS\nUNMERCHANTABLE\nONWAAR\n',
    'negative.txt': 'loss',
  });
  const names = ['negative=x.txt', 'negative.txt', 'builtin'].map((name) => resolveLexicon(name, folder));
  const sha256 = expect.stringMatching(/^[0-9a-f]{64}$/);
  expect(await describeLexicons(names)).toEqual([
    {
      name: 'x.txt',
      sha256,
      credit: 'Loughran and McDonald (2011)',
      licence: expect.stringContaining('commercial'),
    },
    { name: 'negative.txt', sha256 },
    { name: 'builtin', licence: 'MIT' },
  ]);
  expect((await readLexicons([names[0]!])).negative).toContain('false');
});
