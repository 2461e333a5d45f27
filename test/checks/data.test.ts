import { rmSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkData } from '../../src/checks/check-data.js';
import { checkLexicon } from '../../src/checks/check-lexicon.js';
import { Matcher } from '../../src/data/lexicon/matching.js';
import { datasetFromRows } from '../../src/data/rows/dataset.js';
import { Tokenizer } from '../../src/data/tokenizer/tokenizer.js';
import { checkRows } from '../../src/train/prepare/inspect/rows.js';
import { checkTokens } from '../../src/train/prepare/inspect/tokens.js';
import { scratchFolder } from '../data/files.js';
import { cli } from '../support/cli.js';
import { toyRows, writeRows, writeTinyEncoder } from '../support/tiny.js';

const { folder, write } = scratchFolder();
const encoder = writeTinyEncoder(join(folder, 'tiny'));
// The checks must not need them.
rmSync(join(encoder, 'model.safetensors'));
const lexicon = [write('words.yaml', 'positive: [rose, 涨]\nnegative: [fell]')];
const row = (text: string, label: string, entity = 'Acme') => ({ text, entity, label });

test('a small file gives the figures worked out by hand', async () => {
  const data = [
    row('Acme rose while Bolt fell', 'positive'),
    row('Acme rose while Bolt fell', 'negative', 'Bolt'),
    row(' ACME  rose while Bolt fell', 'neutral', 'ACME'),
    row('Acme said ☃', 'neutral'),
    row('Acme said ☃', 'neutral'),
    row('Acme said the the the the the the', 'neutral'),
    row('Crane rose', 'positive', '404'),
  ];
  const validation = [row('acme SAID ☃', 'neutral'), row('Acme fell', 'negative')];
  const report = await checkData({ data, validation, encoder, lexicon, set: { 'data.maxLength': 8 } });
  expect(report).toMatchObject({
    texts: 3,
    entities: 6,
    labels: { negative: 1, neutral: 4, positive: 1 },
    mixedTexts: 1,
    setAside: 1,
    repeats: 2,
    conflicts: 1,
    characters: { median: 25, max: 33 },
    tokens: { median: 7, max: 10, unknownRate: 1 / 21, longTexts: 1, unreadableTexts: 0, coverage: 0.5 },
    validation: { entities: 2, shared: 1 },
    split: { validation: { negative: 1, neutral: 0, positive: 0 } },
    refusals: [],
  });
  expect(report.findings.map(({ kind, place }) => `${kind} ${place}`)).toEqual([
    'set aside row 7',
    'conflict row 3',
    'repeat row 5',
    'long row 6',
    'shared row 1',
  ]);
  expect(report.findings.at(-1)!.cause).toContain('rows, row 4');
});

test('two mentions of a name with different labels are no conflict', async () => {
  const text = 'Acme rose and Acme fell';
  const data = [
    { ...row(text, 'positive'), start: 0, end: 4 },
    { ...row(text, 'negative'), start: 14, end: 18 },
  ];
  expect(await checkData({ data, encoder, lexicon })).toMatchObject({ repeats: 0, mixedTexts: 1 });
});

test('repeats are the rows beyond the first of each text and entity, in any order', () => {
  const rows = fc.array(
    fc.record({
      text: fc.constantFrom('Acme and Bolt', 'acme  AND bolt ', 'Bolt and Acme'),
      entity: fc.constantFrom('Acme', 'Bolt'),
      label: fc.constantFrom('positive', 'negative'),
    }),
    { minLength: 1 },
  );
  fc.assert(
    fc.property(rows, (data) => {
      const distinct = new Set(data.map(({ text, entity }) => text[0]!.toLowerCase() + entity));
      const { report } = checkRows(datasetFromRows(data, { labelled: true }), []);
      expect(report.repeats).toBe(data.length - distinct.size);
    }),
    { seed: 1 },
  );
});

test('a stray Chinese text is reported, and many are refused with the encoder to use', async () => {
  const chinese = Array.from({ length: 10 }, (_, day) =>
    row(`苹果公司股价${day}日大幅上涨`, 'positive', '苹果'),
  );
  const stray = await checkData({ data: [chinese[0]!, ...toyRows(60)], encoder, lexicon });
  expect(stray.refusals).toEqual([]);
  expect(stray.warnings).toContain('rows: kept 1 text that the encoder can hardly read (row 1)');
  const many = await checkData({ data: [...chinese, ...toyRows(60)], encoder, lexicon });
  expect(many.tokens!.unknownRate).toBeLessThan(0.25);
  expect(many.refusals).toEqual([expect.stringMatching(/10 of 70 .*row 1.*google-bert\/bert-base-chinese/)]);
});

test('a byte-level vocabulary cannot read Chinese though no token is unknown, and emoji do no harm', async () => {
  const bytes = Array.from({ length: 291 }, (_, index) => String.fromCodePoint(33 + index));
  const byteLevel = { type: 'ByteLevel', add_prefix_space: false, trim_offsets: true };
  const definition = {
    added_tokens: [],
    pre_tokenizer: byteLevel,
    decoder: byteLevel,
    post_processor: {
      type: 'RobertaProcessing',
      cls: ['<s>', 0],
      sep: ['</s>', 1],
      trim_offsets: true,
      add_prefix_space: false,
    },
    model: {
      type: 'BPE',
      merges: [],
      vocab: Object.fromEntries(['<s>', '</s>', ...bytes].map((token, id) => [token, id])),
    },
  };
  const tokenizer = Tokenizer.fromFile(write('bytes.json', JSON.stringify(definition)));
  const matcher = await Matcher.build({ positive: [], negative: [], neutral: [] }, tokenizer);
  const check = (text: string) =>
    checkTokens(datasetFromRows([{ text, label: 'positive' }], { labelled: true }), {
      encoder: 'bytes',
      preprocessor: { tokenizer, matcher, maxLength: 128 },
    });
  expect(await check('A股今日大涨')).toMatchObject({
    report: { unknownRate: 0 },
    refusal: expect.stringContaining('bert-base-chinese'),
  });
  expect((await check('Café up 🚀🚀🚀🚀🚀🚀🚀🚀')).refusal).toBeUndefined();
});

test('a text of invisible characters is set aside, and what train would refuse is reported', async () => {
  const data = [
    { text: '\u200b', label: 'positive' },
    { text: 'Acme rose', label: 'positive' },
  ];
  const report = await checkData({ data, validation: data.slice(1), encoder, lexicon });
  expect(report).toMatchObject({ entities: 1, setAside: 1 });
  expect(report.refusals).toEqual([
    expect.stringContaining('every row has the label'),
    expect.stringContaining('every text is also'),
  ]);
});

test('lexicon check gives counts, overrides, unreadable entries and coverage', async () => {
  const later = write('later.csv', 'word,category\nfell,neutral\nfell,neutral\nmay,uncertainty\n');
  const data = [row('Acme rose', 'positive'), row('Acme said', 'neutral')];
  expect(await checkLexicon({ lexicon: [...lexicon, later], encoder, data })).toMatchObject({
    positive: 2,
    negative: 0,
    neutral: 1,
    files: [
      {},
      {
        categories: { neutral: { listed: 2, distinct: 1 }, uncertainty: { listed: 1 } },
        counts: { repeat: 1 },
      },
    ],
    overrides: [{ entry: 'fell', from: 'negative', to: 'neutral' }],
    unreadable: ['涨'],
    coverage: { any: 0.5, positive: 0.5, negative: 0 },
  });
});

test('offline with no tokenizer, data check counts three rows and says what it cannot measure', async () => {
  const three = write(
    'three.csv',
    'text,entity,label\nAcme rose,Acme,pos\nBolt fell,Bolt,neg\nEcho said,Echo,neu\n',
  );
  const { code, stdout, stderr } = await cli(['data', 'check', three, '--json'], {
    env: { HF_HUB_CACHE: join(folder, 'empty') },
  });
  expect(code).toBe(0);
  expect(JSON.parse(stdout)).toMatchObject({
    texts: 3,
    entities: 3,
    labels: { negative: 1, neutral: 1, positive: 1 },
    tokens: null,
    warnings: ['With no validation texts, the last weights count as the best'],
  });
  expect(stderr).toContain('are not measured');
});

test('--strict fails after the report', async () => {
  const file = writeRows(join(folder, 'zh.jsonl'), [
    row('苹果大涨', 'positive', '苹果'),
    row('苹果大跌', 'negative', '苹果'),
  ]);
  const { code, stdout } = await cli(['data', 'check', file, '--encoder', encoder, '--strict']);
  expect(code).toBe(3);
  expect(stdout).toMatch(/Unreadable texts +2\n[^]*Training would stop: .*bert-base-chinese/);
});
