import fc from 'fast-check';
import { Tokenizer } from 'tokenizers';
import { describe, expect, test } from 'vitest';
import { tokensByWord } from '../../src/infer/explain/explain-words.js';

const LETTERS = [...'abcdefghijklmnopqrstuvwxyz0123456789'];
/** Byte-level BPE writes each byte as one of these. */
const BYTES = Array.from({ length: 0x144 - 0x21 }, (_, index) => String.fromCodePoint(0x21 + index));
const numbered = (tokens: string[]) => Object.fromEntries(tokens.map((token, id) => [token, id]));

const TOKENIZERS = {
  WordPiece: {
    normalizer: { type: 'BertNormalizer', clean_text: true, handle_chinese_chars: true, lowercase: true },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    model: {
      type: 'WordPiece',
      unk_token: '?',
      continuing_subword_prefix: '##',
      max_input_chars_per_word: 100,
      vocab: numbered(['?', ...LETTERS, ...LETTERS.map((letter) => `##${letter}`)]),
    },
  },
  'byte-level BPE': {
    pre_tokenizer: { type: 'ByteLevel', add_prefix_space: true, trim_offsets: false },
    model: { type: 'BPE', vocab: numbered([...BYTES, 'Ġf', 'll']), merges: ['Ġ f', 'l l'] },
  },
  Unigram: {
    pre_tokenizer: { type: 'Metaspace', replacement: '▁', prepend_scheme: 'always' },
    model: {
      type: 'Unigram',
      unk_id: 0,
      vocab: ['?', '▁', '▁f', 'll', ...LETTERS, ..."'%,.é利润增长🚀"].map((piece) => [piece, -1]),
    },
  },
};

describe.each(Object.entries(TOKENIZERS))('%s', (_, definition) => {
  const tokenizer = Tokenizer.fromString(JSON.stringify(definition));
  async function split(text: string, targetEnd = 0) {
    const offsets = (await tokenizer.encode(text)).getOffsets();
    const words = tokensByWord([...text], offsets, (token) => offsets[token]![0]! < targetEnd);
    return { offsets, words, texts: words.map(({ start, end }) => [...text].slice(start, end).join('')) };
  }

  test("pieces become the text's own words", async () => {
    const { texts } = await split("🚀 Moody's  fell 3.5%, cafe\u0301 利润增长");
    expect(texts).toEqual(['🚀', "Moody's", 'fell', '3.5', '%', ',', 'cafe\u0301', '利润', '增长']);
  });

  test('a target stands apart from the rest of its word', async () => {
    expect((await split("acme's fall", 4)).texts).toEqual(['acme', "'s", 'fall']);
  });

  test('each token joins one word, and words are in order and have no spaces', async () => {
    const text = fc
      .string({ unit: fc.constantFrom(..."afl3 \n.,'é\u0301利润🚀") })
      .map((start) => `${start}a`);
    await fc.assert(
      fc.asyncProperty(text, async (text) => {
        const { offsets, words, texts } = await split(text);
        expect(words.flatMap(({ tokens }) => tokens)).toEqual([...offsets.keys()]);
        expect(
          words.every(({ start, end }, index) => start < end && start >= (words[index - 1]?.end ?? 0)),
        ).toBe(true);
        expect(texts.join('')).not.toMatch(/ /);
      }),
      { seed: 1 },
    );
  });
});
