import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { InputError } from '../../errors.js';
import { readJson, readParsed } from '../../io/files.js';
import type { Definition } from './tokenizer-definition.js';

const flag = z.boolean().nullish();
const token = z
  .union([z.string(), z.object({ content: z.string() }).transform(({ content }) => content)])
  .nullish();
const settingsSchema = z.object({
  tokenizer_class: z.string().nullish(),
  do_lower_case: flag,
  strip_accents: flag,
  tokenize_chinese_chars: flag,
  add_prefix_space: flag,
  unk_token: token,
  cls_token: token,
  sep_token: token,
  added_tokens_decoder: z
    .record(z.string(), z.looseObject({ content: z.string(), special: z.boolean().default(false) }))
    .optional(),
});
export type TokenizerSettings = z.infer<typeof settingsSchema>;

const idsSchema = z.record(z.string(), z.int().nonnegative());
type Vocabulary = z.infer<typeof idsSchema>;

export function readTokenizerSettings(folder: string): TokenizerSettings {
  const file = join(folder, 'tokenizer_config.json');
  return existsSync(file) ? readJson(file, settingsSchema) : {};
}

/** What transformers builds for a folder with no tokenizer.json: from vocab.txt, or vocab.json and merges.txt. */
export function definitionFromVocabulary(folder: string, settings: TokenizerSettings): Definition {
  // Others, such as BertJapaneseTokenizer, have files of the same names but find words in their own ways.
  const kind = settings.tokenizer_class;
  if (kind && !/^(Bert|DistilBert|Roberta)Tokenizer(Fast)?$/.test(kind)) {
    throw new InputError(
      `${folder}: a ${kind} with no tokenizer.json is not supported. Choose another encoder.`,
    );
  }
  const build = existsSync(join(folder, 'vocab.txt')) ? wordPiece : byteLevel;
  return { version: '1.0', added_tokens: addedTokens(folder, settings), ...build(folder, settings) };
}

type Stages = Pick<Definition, 'normalizer' | 'pre_tokenizer' | 'model' | 'post_processor'>;

/** Not at U+2028 and its like, which are tokens of the Chinese vocabulary. */
function readLines(file: string): string[] {
  return readParsed(file, (text) => text.replace(/[ \t\r\n]+$/, '').split(/[ \t]*(?:\r\n?|\n)/));
}

function withId(file: string, vocab: Vocabulary, special: string): [string, number] {
  if (Object.hasOwn(vocab, special)) return [special, vocab[special]!];
  throw new InputError(`${file} has no token ${special}. Use the file that came with the weights.`);
}

function wordPiece(folder: string, { unk_token, cls_token, sep_token }: TokenizerSettings): Stages {
  const file = join(folder, 'vocab.txt');
  const vocab = Object.fromEntries(readLines(file).map((piece, id) => [piece, id]));
  return {
    normalizer: { type: 'BertNormalizer', clean_text: true, handle_chinese_chars: true, lowercase: false },
    pre_tokenizer: { type: 'BertPreTokenizer' },
    post_processor: {
      type: 'BertProcessing',
      cls: withId(file, vocab, cls_token ?? '[CLS]'),
      sep: withId(file, vocab, sep_token ?? '[SEP]'),
    },
    model: {
      type: 'WordPiece',
      unk_token: withId(file, vocab, unk_token ?? '[UNK]')[0],
      continuing_subword_prefix: '##',
      max_input_chars_per_word: 100,
      vocab,
    },
  };
}

function byteLevel(folder: string, { cls_token, sep_token }: TokenizerSettings): Stages {
  const file = join(folder, 'vocab.json');
  const vocab = readJson(file, idsSchema);
  const merges = readLines(join(folder, 'merges.txt')).filter((line) => line && !line.startsWith('#version'));
  const spacing = { add_prefix_space: false, trim_offsets: true };
  return {
    pre_tokenizer: { type: 'ByteLevel', ...spacing },
    post_processor: {
      type: 'RobertaProcessing',
      cls: withId(file, vocab, cls_token ?? '<s>'),
      sep: withId(file, vocab, sep_token ?? '</s>'),
      ...spacing,
    },
    model: { type: 'BPE', vocab, merges },
  };
}

/** Newer versions of transformers list them in the settings, and older ones in a file of their own. */
function addedTokens(folder: string, settings: TokenizerSettings): Definition['added_tokens'] {
  const file = join(folder, 'added_tokens.json');
  const older = !settings.added_tokens_decoder && existsSync(file) ? readJson(file, idsSchema) : {};
  const defaults = { single_word: false, lstrip: false, rstrip: false, normalized: true, special: false };
  return [
    ...Object.entries(settings.added_tokens_decoder ?? {}).map(([id, rest]) => ({ ...rest, id: Number(id) })),
    ...Object.entries(older).map(([content, id]) => ({ content, id })),
  ]
    .map((added) => ({ ...defaults, ...added }))
    .sort((a, b) => a.id - b.id);
}
