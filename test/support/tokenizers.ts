import { join } from 'node:path';
import { writeFiles } from './machine.js';

// A small tokenizer of each family, in the files that its real models publish.

const WORDS = 'gain loss profit warning rose fell bar the and acme bolt ox ford s ed'.split(' ');
const CASED_WORDS = [...WORDS, 'Acme', 'Bolt', 'Gain', 'Oxford'];
const LOWER = [...'abcdefghijklmnopqrstuvwxyz0123456789'];
const UPPER = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZ'];
const SIGNS = [...'.,;:\'"&%$-*/()[]<>“”，'];
const HANZI = [...'公司亏损增长率华泽股大幅上涨'];

function vocabText(words: string[], letters: string[]): string {
  const pieces = [...words, ...letters].flatMap((piece) => [piece, `##${piece}`]);
  // The Chinese vocabulary has a line separator as a token, and capitals only in markers such as <S>.
  const first = ['[PAD]', '[UNK]', '[CLS]', '[SEP]', '[MASK]', '<S>', '\u2028'];
  return [...new Set([...first, ...pieces, ...SIGNS, ...HANZI])].map((piece) => `${piece}\n`).join('');
}

function byteLevelFiles(): Record<string, string> {
  let hidden = 0x100;
  const alphabet = Array.from({ length: 256 }, (_, byte) =>
    String.fromCharCode(/[!-~¡-¬®-ÿ]/.test(String.fromCharCode(byte)) ? byte : hidden++),
  );
  const pieces = new Set(['<s>', '<pad>', '</s>', '<unk>', ...alphabet]);
  const merges = ['#version: 0.2'];
  const spell = (text: string) => [...Buffer.from(text)].map((byte) => alphabet[byte]);
  const words = [...CASED_WORDS.map((word) => ` ${word}`), ...CASED_WORDS, '大'].map(spell);
  // As in RoBERTa, a space may take the first byte of a character with it, and quotation marks are two pieces.
  for (const letters of [...words, spell(' 亏').slice(0, 2), spell('“').slice(0, 2)]) {
    letters.reduce((left, right) => {
      if (!pieces.has(left + right)) merges.push(`${left} ${right}`);
      pieces.add(left + right);
      return left + right;
    });
  }
  return {
    'vocab.json': JSON.stringify(Object.fromEntries([...pieces, '<mask>'].map((piece, id) => [piece, id]))),
    'merges.txt': `${merges.join('\n')}\n`,
  };
}

/** As ModernBERT's: offsets keep the space before a word, runs of spaces are added tokens, and so is [CLS]. */
function modernBertJson(): string {
  const files = byteLevelFiles();
  const pieces = [...Object.keys(JSON.parse(files['vocab.json'])), '   ', '  '];
  const added = ['   ', '  ', '[UNK]', '[CLS]', '[SEP]', '[PAD]', '[MASK]', '[unused0]'];
  const idOf = (token: string) => pieces.length - 2 + added.indexOf(token);
  const added_tokens = added.map((content) => {
    const special = /[A-Z]/.test(content);
    const flags = { single_word: false, lstrip: false, rstrip: false, normalized: !special, special };
    return { id: idOf(content), content, ...flags };
  });
  const ends = ['[CLS]', '[SEP]'];
  const [first, last] = ends.map((id) => ({ SpecialToken: { id, type_id: 0 } }));
  const [text, second] = ['A', 'B'].map((id) => ({ Sequence: { id, type_id: 0 } }));
  return JSON.stringify({
    version: '1.0',
    added_tokens,
    normalizer: { type: 'NFC' },
    pre_tokenizer: { type: 'ByteLevel', add_prefix_space: false, trim_offsets: true },
    post_processor: {
      type: 'TemplateProcessing',
      single: [first, text, last],
      pair: [first, text, last, second, last],
      special_tokens: Object.fromEntries(ends.map((id) => [id, { id, ids: [idOf(id)], tokens: [id] }])),
    },
    model: {
      type: 'BPE',
      vocab: Object.fromEntries(pieces.map((piece, id) => [piece, id])),
      merges: files['merges.txt'].trim().split('\n').slice(1),
    },
  });
}

/** A SentencePiece character map with one of XLM-R's rules: U+0001 is deleted. It is a double-array trie. */
function characterMap(): string {
  const trie = new Uint32Array(768);
  trie[0] = 256 << 10;
  trie[257] = ((257 ^ 512) << 10) | (1 << 8) | 1;
  trie[512] = 2 ** 31;
  const parts = [Uint32Array.of(trie.byteLength), trie, Uint8Array.of(0)];
  return Buffer.concat(parts.map(({ buffer }) => Buffer.from(buffer))).toString('base64');
}

function unigramJson(): string {
  const words = [
    ...CASED_WORDS.flatMap((word) => [`▁${word}`, word]),
    '▁公司',
    '亏损',
    '增长',
    '增长率',
    '上涨',
    '大幅',
  ];
  const pieces = [...new Set([...words, '▁', 'é', '\u0301', ...LOWER, ...UPPER, ...SIGNS, ...HANZI])];
  const vocab = [
    ...['<s>', '<pad>', '</s>', '<unk>'].map((piece) => [piece, 0]),
    ...pieces.map((piece, rank) => [piece, -5 - rank / 100]),
    ['<mask>', 0],
  ];
  const flags = { single_word: false, lstrip: false, rstrip: false, normalized: false, special: true };
  const metaspace = { type: 'Metaspace', replacement: '▁', add_prefix_space: true };
  return JSON.stringify({
    version: '1.0',
    truncation: { max_length: 8, strategy: 'LongestFirst', stride: 0 },
    added_tokens: vocab.flatMap(([content, score], id) => (score === 0 ? [{ id, content, ...flags }] : [])),
    normalizer: { type: 'Precompiled', precompiled_charsmap: characterMap() },
    pre_tokenizer: { type: 'Sequence', pretokenizers: [{ type: 'WhitespaceSplit' }, metaspace] },
    post_processor: { type: 'BertProcessing', cls: ['<s>', 0], sep: ['</s>', 2] },
    model: { type: 'Unigram', unk_id: 3, vocab },
  });
}

const keepsCase = JSON.stringify({ do_lower_case: false });

export const TOKENIZER_FILES = {
  uncased: { 'vocab.txt': vocabText(WORDS, LOWER) },
  cased: {
    'vocab.txt': vocabText(CASED_WORDS, [...LOWER, ...UPPER, '\u0301']),
    'tokenizer_config.json': keepsCase,
  },
  chinese: { 'vocab.txt': vocabText(WORDS, LOWER), 'tokenizer_config.json': keepsCase },
  byteLevel: byteLevelFiles(),
  modernBert: {
    'tokenizer.json': modernBertJson(),
    'tokenizer_config.json': JSON.stringify({ tokenizer_class: 'PreTrainedTokenizerFast' }),
  },
  unigram: { 'tokenizer.json': unigramJson() },
};
export type TokenizerKind = keyof typeof TOKENIZER_FILES;
export const TOKENIZER_KINDS = Object.keys(TOKENIZER_FILES) as TokenizerKind[];

export function writeTokenizer(parent: string, kind: TokenizerKind): string {
  writeFiles(join(parent, kind), TOKENIZER_FILES[kind]);
  return join(parent, kind);
}
