// Finding entities and dictionary words among the tokens of each family of tokenizer.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { categoriesFor, toTargets } from '../../src/data/batch/targets.js';
import type { Lexicon } from '../../src/data/lexicon/lexicon.js';
import { Matcher } from '../../src/data/lexicon/matching.js';
import type { Span } from '../../src/data/rows/example.js';
import { readEncoderTokenizer } from '../../src/data/tokenizer/encoder-tokenizer.js';
import { Tokenizer } from '../../src/data/tokenizer/tokenizer.js';
import { Category } from '../../src/models/inputs.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import {
  TOKENIZER_FILES,
  TOKENIZER_KINDS,
  type TokenizerKind,
  writeTokenizer,
} from '../support/tokenizers.js';

const LEXICON = {
  positive: ['gain', 'profit', '增长'],
  negative: ['loss', 'profit warning', '亏损', '📉'],
  neutral: [],
};

/** By way of the stored file, as a run has it. */
async function open(kind: TokenizerKind, lexicon: Lexicon = LEXICON, maxLength = 256) {
  const folder = scratchFolder();
  const file = join(folder, 'tokenizer.json');
  writeFileSync(file, (await readEncoderTokenizer(writeTokenizer(folder, kind))).json);
  const tokenizer = Tokenizer.fromFile(file);
  const matcher = await Matcher.build(lexicon, tokenizer);
  const targetsOf = (text: string, ...spans: Span[]) =>
    toTargets(
      spans.map((span) => ({ text, entity: 'any', spans: [span] })),
      { tokenizer, matcher, maxLength },
    );

  /** Read from the vocabulary, so it does not depend on offsets. */
  const spell = (ids: number[]) =>
    ids
      .map((id) => tokenizer.pieces[id].replace(/^(##|Ġ|▁)/, ''))
      .join('')
      .toLowerCase();

  /** The text's characters that lie under matched tokens, each match with its sign. */
  async function matchesIn(text: string) {
    const [{ ids, offsets }] = await tokenizer.tokenize([text]);
    const { categories, owners } = matcher.match(ids);
    return [...new Set(owners.filter((_, token) => categories[token] !== Category.other))].map((first) => {
      const characters = [...text].slice(offsets[first][0], offsets[owners.lastIndexOf(first)][1]);
      return '.+-='[categories[first]] + characters.join('');
    });
  }
  return { tokenizer, matcher, targetsOf, spell, matchesIn };
}

function spanOf(text: string, name: string): Span {
  const start = [...text.slice(0, text.indexOf(name))].length;
  return { start, end: start + [...name].length };
}

const AWKWARD = [
  ...[
    '',
    '\ufffd',
    '[SEP]',
    '</s>',
    '<mask>',
    '[UNK]',
    '<unk>',
    'Cafe\u0301 e\u0301\u0323',
    '📉📉',
    '👨‍👩‍👧',
    '𠮷𩸽',
  ],
  ...['\x01\x01', '\u200b', '\ufeff', '\ud83d', ' \n\t ', 'İ ß ﬁ', '公司'],
];

describe.each(TOKENIZER_KINDS)('%s', (kind) => {
  test('the entity is found first, last, and after any awkward text', async () => {
    const { targetsOf, spell } = await open(kind);
    const parts = fc
      .array(fc.constantFrom(...AWKWARD, ' ', 'rose'), { maxLength: 5 })
      .map((all) => all.join(''));
    await fc.assert(
      fc.asyncProperty(parts, parts, async (before, after) => {
        const text = [before, 'Acme Bolt', after].filter(Boolean).join(' ');
        const [{ passage, tokens }] = await targetsOf(text, spanOf(text, 'Acme Bolt'));
        expect(spell(tokens.map((token) => passage.ids[token]))).toBe('acmebolt');
      }),
      { seed: 1, examples: AWKWARD.map((before) => [before, '']) },
    );
  });

  test('the search for tokens agrees with the rule of overlapping offsets', async () => {
    const { tokenizer } = await open(kind);
    const unit = fc.oneof(
      fc.constantFrom(...AWKWARD, ' ', 'gain', ' Acme'),
      fc.string({ unit: 'grapheme', maxLength: 2 }),
    );
    await fc.assert(
      fc.asyncProperty(fc.string({ unit }), fc.nat(20), fc.nat(8), async (text, start, more) => {
        const [tokens] = await tokenizer.tokenize([text]);
        const end = start + 1 + more;
        const overlapping = tokens.offsets.flatMap(([from, to], token) =>
          from < end && to > start ? [token] : [],
        );
        expect(tokens.within({ start, end })).toEqual(overlapping);
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  test('part of a piece takes the piece, and overlapping entities share a pass', async () => {
    const { targetsOf, spell } = await open(kind);
    const text = 'the Acme Bolt rose';
    const targets = await targetsOf(
      text,
      ...['cm', 'Acme Bolt', 'Bolt rose'].map((name) => spanOf(text, name)),
    );
    expect(targets.map(({ passage, tokens }) => spell(tokens.map((token) => passage.ids[token])))).toEqual([
      'acme',
      'acmebolt',
      'boltrose',
    ]);
    expect(new Set(targets.map(({ passage }) => passage)).size).toBe(1);
  });

  test('special tokens in a text stay text', async () => {
    const { tokenizer, spell } = await open(kind);
    const text = '[CLS] a[SEP] [PAD] [MASK] [UNK] <s></s> b<pad> <mask> <unk>';
    const [{ ids }] = await tokenizer.tokenize([text]);
    expect(spell(ids.slice(1, -1))).toBe(text.toLowerCase().replaceAll(' ', ''));
    expect(ids.slice(1, -1).filter((id) => /^[[<].+[\]>]$/.test(tokenizer.pieces[id]))).toEqual([]);
  });

  test('an entity beyond the limit gets a window, the same whichever others are asked about', async () => {
    const { targetsOf, spell } = await open(kind, LEXICON, 9);
    const filler = ' 📉 the gain and'.repeat(30);
    const text = `Oxford${filler} Acme${filler} Bolt`;
    const names = ['Oxford', 'Acme', 'Bolt'];
    const together = await targetsOf(text, ...names.map((name) => spanOf(text, name)));
    for (const [index, target] of together.entries()) {
      const { passage, tokens } = target;
      expect(passage.ids).toHaveLength(9);
      expect(spell(tokens.map((token) => passage.ids[token]))).toBe(names[index].toLowerCase());
      expect(await targetsOf(text, spanOf(text, names[index]))).toEqual([target]);
    }
    expect(together.map(({ tokens }) => tokens.at(-1)).slice(1)).toEqual([4, 7]);
  });

  test('capitals in Chinese text are read', async () => {
    const { tokenizer, targetsOf, spell } = await open(kind);
    const [{ passage, tokens }] = await targetsOf('公司*ST华泽，A股上涨', { start: 3, end: 5 });
    expect(passage.ids).not.toContain(tokenizer.unknownId);
    expect(spell(tokens.map((token) => passage.ids[token]))).toBe('st');
  });

  test('with no dictionary word, the target alone is marked', async () => {
    const { targetsOf } = await open(kind);
    const [target] = await targetsOf('Acme rose', { start: 0, end: 4 });
    expect([...categoriesFor(target)]).toEqual([
      Category.other,
      Category.entity,
      Category.other,
      Category.other,
    ]);
  });

  test.each([
    ['gain, Gain and GAIN', ['+gain', '+Gain', '+GAIN']],
    ['(gain) “loss” x-gain\nloss  gain', ['+gain', '-loss', '+gain', '-loss', '+gain']],
    ['bargain gains gained 2gain gain2 xgain', []],
    ['profit warning; Profit Warning; profit warnings', ['-profit warning', '-Profit Warning', '+profit']],
    ['亏损公司大幅增长，股 亏损', ['-亏损', '+增长', '-亏损']],
    ['ST亏损a 公司gain上涨', ['-亏损', '+gain']],
    ['亏 公司 损', []],
    ['公 司 大 幅 增 长', ['+增 长']],
  ])('the dictionary words of %j are %j', async (text, expected) => {
    expect(await (await open(kind)).matchesIn(text)).toEqual(expected);
  });

  test('matching on ids agrees with a search for whole words', async () => {
    const { matchesIn } = await open(kind, { positive: ['gain', 'ox'], negative: ['loss'], neutral: [] });
    const unit = fc.constantFrom(
      'gain',
      'Gain',
      'loss',
      'ox',
      'ford',
      'bar',
      's',
      '7',
      ' ',
      ' ',
      '(',
      '-',
      '“',
      '公司',
    );
    await fc.assert(
      fc.asyncProperty(fc.string({ unit, maxLength: 12 }), async (text) => {
        const words = (text.match(/\w+/g) ?? []).filter((word) => /^(gain|ox|loss)$/i.test(word));
        expect(await matchesIn(text)).toEqual(words.map((word) => (word === 'loss' ? '-' : '+') + word));
      }),
      { seed: 1, numRuns: 300 },
    );
  });

  test('an entry with an unknown token is dropped, and marks no other unknown', async () => {
    const { matcher, matchesIn } = await open(kind, { ...LEXICON, neutral: ['𠮷公司'] });
    expect(matcher.dropped).toEqual(/byteLevel|modernBert/.test(kind) ? [] : ['📉', '𠮷公司']);
    expect(await matchesIn('📈 𩸽公司')).toEqual([]);
  });

  test('a stored tokenizer loads unchanged', async () => {
    const folder = scratchFolder();
    const { tokenizer } = await open(kind);
    writeFiles(folder, { 'tokenizer.json': tokenizer.json });
    expect(Tokenizer.fromFile(join(folder, 'tokenizer.json')).json).toBe(tokenizer.json);
  });
});

test('a Unigram piece that holds a Chinese entry matches whole, unless it is an entry itself', async () => {
  const text = '增长率 上涨';
  const lexicon = { positive: ['增长', '涨'], negative: [], neutral: [] };
  expect(await (await open('unigram', lexicon)).matchesIn(text)).toEqual(['+增长率', '+上涨']);
  expect(await (await open('unigram', { ...lexicon, neutral: ['增长率'] })).matchesIn(text)).toEqual([
    '=增长率',
    '+上涨',
  ]);
});

test('a run stored before capitals were lowered keeps its tokens', async () => {
  const { json } = (await open('chinese')).tokenizer;
  const file = join(scratchFolder(), 'tokenizer.json');
  writeFileSync(file, json.replace('"lowercase":true', '"lowercase":false'));
  const tokenizer = Tokenizer.fromFile(file);
  expect(tokenizer.json).toBe(readFileSync(file, 'utf8'));
  expect((await tokenizer.tokenize(['A股']))[0].ids).toContain(tokenizer.unknownId);
});

test('typeset marks that a vocabulary lacks are read as plain ones, and no offset moves', async () => {
  const folder = scratchFolder();
  writeFiles(folder, { 'vocab.txt': TOKENIZER_FILES.chinese['vocab.txt'].replace('“\n', '') });
  const tokenizer = await readEncoderTokenizer(folder);
  expect(tokenizer.ignoresCase).toBe(true);
  // It still has the closing quotation mark, which stays.
  const plain = { '“': '"', '‘': "'", '’': "'", '–': '-', '—': '-', '―': '-', '…': '.' };
  const unit = fc.constantFrom(...Object.keys(plain), '”', ...AWKWARD, 'Acme');
  await fc.assert(
    fc.asyncProperty(fc.string({ unit }), async (text) => {
      const typed = [...text]
        .map((character) => plain[character as keyof typeof plain] ?? character)
        .join('');
      const [actual, expected] = await tokenizer.tokenize([text, typed]);
      expect([actual.ids, actual.offsets]).toEqual([expected.ids, expected.offsets]);
    }),
    { seed: 1, numRuns: 300 },
  );
  const [{ ids }] = await tokenizer.tokenize(['“A股”…']);
  expect(ids.slice(1, -1).map((id) => tokenizer.pieces[id])).toEqual(['"', 'a', '股', '”', '.']);
});

describe('a folder with no tokenizer.json', () => {
  function read(files: Record<string, string>) {
    const folder = scratchFolder();
    writeFiles(folder, files);
    return readEncoderTokenizer(folder);
  }
  const piecesOf = async (files: Record<string, string>, text: string) => {
    const tokenizer = await read(files);
    return (await tokenizer.tokenize([text]))[0].ids.slice(1, -1).map((id) => tokenizer.pieces[id]);
  };
  const cased = { 'vocab.txt': TOKENIZER_FILES.cased['vocab.txt'] };

  test('takes its casing from its settings, else from its vocabulary', async () => {
    expect(await piecesOf(cased, 'Acme')).toEqual(['Acme']);
    expect(await piecesOf({ ...cased, 'tokenizer_config.json': '{"do_lower_case":true}' }, 'Acme')).toEqual([
      'acme',
    ]);
    expect(await piecesOf(TOKENIZER_FILES.uncased, 'Acme')).toEqual(['acme']);
  });

  test.each(['cased', 'byteLevel'] as const)(
    'is the same when its %s files gain a BOM, CRLF and trailing spaces',
    async (kind) => {
      const saved = Object.entries(TOKENIZER_FILES[kind]).map(([name, text]) => [
        name,
        `\ufeff${text.replaceAll('\n', ' \r\n')}`,
      ]);
      expect((await read(Object.fromEntries(saved))).json).toBe((await read(TOKENIZER_FILES[kind])).json);
    },
  );

  test('keeps the ids of added tokens', async () => {
    const { size } = await read(cased);
    const added_tokens_decoder = {
      [size]: { content: '[E]', special: true },
      [size + 1]: { content: 'ebitda' },
    };
    for (const files of [
      { 'added_tokens.json': JSON.stringify({ ebitda: size + 1, other: size }) },
      { 'tokenizer_config.json': JSON.stringify({ added_tokens_decoder }) },
    ]) {
      const [{ ids }] = await (await read({ ...cased, ...files })).tokenize(['ebitda [E]']);
      expect(ids.filter((id) => id >= size)).toEqual([size + 1]);
    }
  });

  test.each([
    [{ 'vocab.txt': 'the 1042\nof 997\n' }, 'vocab.txt has no token [CLS]'],
    [
      { ...cased, 'tokenizer_config.json': '{"tokenizer_class":"BertJapaneseTokenizer"}' },
      'BertJapaneseTokenizer',
    ],
    [{ ...TOKENIZER_FILES.byteLevel, 'merges.txt': 'no such\n' }, 'cannot be used'],
  ])('is refused when its files are of another kind (%#)', async (files, message) => {
    await expect(read(files)).rejects.toThrow(message);
  });
});

test.each([
  [
    { post_processor: { type: 'ByteLevel', add_prefix_space: true, trim_offsets: true } },
    'one token before a text',
  ],
  [
    { model: { type: 'WordLevel', vocab: { a: 0 }, unk_token: 'a' } },
    'only WordPiece, byte-level BPE and Unigram',
  ],
])('a tokenizer.json with %j is refused', async (change, message) => {
  const folder = scratchFolder();
  const definition = { ...JSON.parse(TOKENIZER_FILES.unigram['tokenizer.json']), ...change };
  writeFiles(folder, { 'tokenizer.json': JSON.stringify(definition) });
  await expect(readEncoderTokenizer(folder)).rejects.toThrow(message);
});
