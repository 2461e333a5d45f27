import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { InputError, messageOf } from '../../errors.js';
import { readJson } from '../../io/files.js';
import { Tokenizer } from './tokenizer.js';
import { type Definition, definitionSchema, familyOf, hasStep, plain } from './tokenizer-definition.js';
import {
  definitionFromVocabulary,
  readTokenizerSettings,
  type TokenizerSettings,
} from './vocabulary-files.js';

/** The tokenizer of an encoder's folder, mended so that its JSON alone does all the preprocessing. */
export async function readEncoderTokenizer(folder: string): Promise<Tokenizer> {
  const file = join(folder, 'tokenizer.json');
  const settings = readTokenizerSettings(folder);
  const published = existsSync(file)
    ? readJson(file, definitionSchema)
    : definitionFromVocabulary(folder, settings);
  try {
    const mend = { wordPiece: mendWordPiece, byteLevel: mendByteLevel, unigram: mendUnigram };
    const tokenizer = new Tokenizer(plain(mend[familyOf(published)](published, settings)));
    const [empty, word] = (await tokenizer.tokenize(['', 'a'])).map(({ ids }) => ids);
    if (empty!.join() !== [word![0], word!.at(-1)].join()) {
      throw new Error('it must put one token before a text and one after it, such as [CLS] and [SEP].');
    }
    return tokenizer;
  } catch (error) {
    throw new InputError(`The tokenizer in ${folder} cannot be used: ${messageOf(error)}`);
  }
}

/**
 * As in transformers, tokenizer_config.json overrules tokenizer.json. But a vocabulary with no capitals is always
 * given lower case: bert-base-chinese says otherwise, and would read "*ST" and "A股" as unknown.
 */
function mendWordPiece(definition: Definition, settings: TokenizerSettings): Definition {
  const { normalizer, model } = definition;
  const hasCapitals = [...'ABCDEFGHIJKLMNOPQRSTUVWXYZ'].some((letter) => letter in model.vocab);
  const steps =
    normalizer?.type === 'BertNormalizer'
      ? [
          {
            ...normalizer,
            lowercase: !hasCapitals || (settings.do_lower_case ?? normalizer.lowercase),
            strip_accents: settings.strip_accents ?? normalizer.strip_accents,
            handle_chinese_chars: settings.tokenize_chinese_chars ?? normalizer.handle_chinese_chars,
          },
        ]
      : [normalizer, hasCapitals ? null : { type: 'Lowercase' }];
  return withNormalizers(definition, [...plainPunctuation(model.vocab), ...steps]);
}

/** The Chinese and multilingual vocabularies lack these marks, which news is full of. */
const TYPESET_MARKS = { '"': '“”', "'": '‘’', '-': '–—―', '.': '…' };

/** One character for one, so no offset moves. */
function plainPunctuation(vocab: object): Definition['normalizer'][] {
  return Object.entries(TYPESET_MARKS).flatMap(([content, marks]) => {
    const lacking = [...marks].filter((mark) => !(mark in vocab)).join('');
    return lacking && content in vocab
      ? { type: 'Replace', pattern: { Regex: `[${lacking}]` }, content }
      : [];
  });
}

/** BPE's dropout would give a text other tokens each time. */
function mendByteLevel(definition: Definition, { add_prefix_space }: TokenizerSettings): Definition {
  const withSetting = <Step extends Definition['normalizer'] | Definition['post_processor']>(
    step: Step,
  ): Step =>
    step && 'add_prefix_space' in step && typeof add_prefix_space === 'boolean'
      ? { ...step, add_prefix_space }
      : step;
  return {
    ...definition,
    model: { ...definition.model, dropout: null },
    pre_tokenizer: withSetting(definition.pre_tokenizer),
    post_processor: trimming(withSetting(definition.post_processor)),
  };
}

/** ModernBERT's offsets take in the space before a word, and RoBERTa's do not. */
function trimming(processor: Definition['post_processor']): Definition['post_processor'] {
  if (JSON.stringify(processor).includes('"trim_offsets":')) return processor;
  const trim = { type: 'ByteLevel', add_prefix_space: false, trim_offsets: true };
  return { type: 'Sequence', processors: [trim, processor] };
}

/** SentencePiece deletes these, and where a text begins with one, `tokenizers` shifts every offset after it. */
const LEADING_CONTROLS = String.raw`\A[\x{01}-\x{08}\x{0B}\x{0E}-\x{1F}\x{7F}\x{8F}\x{9F}]+`;

/** Unigram's special tokens are also pieces of its vocabulary, so a literal "</s>" is cut after its "<". */
function mendUnigram(definition: Definition): Definition {
  const { normalizer, pre_tokenizer, added_tokens } = definition;
  const escaped = (characters: string[]): string =>
    characters.join('').replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const openings = added_tokens
    .filter(({ special }) => special)
    .map(
      ({ content: [...characters] }) =>
        `${escaped(characters.slice(0, 1))}(?=${escaped(characters.slice(1))})`,
    );
  if (openings.length === 0) return definition;
  const cut = {
    type: 'Split',
    pattern: { Regex: openings.join('|') },
    behavior: 'MergedWithPrevious',
    invert: false,
  };
  const mended = { ...definition, pre_tokenizer: { type: 'Sequence', pretokenizers: [pre_tokenizer, cut] } };
  if (!hasStep(normalizer, 'Precompiled')) return mended;
  return withNormalizers(mended, [
    { type: 'Replace', pattern: { Regex: LEADING_CONTROLS }, content: '' },
    normalizer,
  ]);
}

function withNormalizers(definition: Definition, steps: Definition['normalizer'][]): Definition {
  const normalizers = steps.filter(Boolean);
  const normalizer = normalizers.length > 1 ? { type: 'Sequence', normalizers } : (normalizers[0] ?? null);
  return { ...definition, normalizer };
}
