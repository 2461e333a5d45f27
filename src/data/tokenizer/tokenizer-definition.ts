import { z } from 'zod';

/** Checking each of 250,000 pieces would slow every start, and the native library does it anyway. */
const vocabulary = z.custom<Record<string, number> | [string, number][]>(
  (value) => typeof value === 'object' && value !== null,
  'there is no vocabulary',
);
const stage = z.looseObject({ type: z.string() });

/** The parts of a tokenizer.json that matter here. */
export const definitionSchema = z.looseObject({
  added_tokens: z
    .array(z.looseObject({ id: z.int(), content: z.string(), special: z.boolean() }))
    .default([]),
  normalizer: stage.nullish(),
  pre_tokenizer: stage.nullish(),
  model: z.looseObject({
    vocab: vocabulary,
    unk_token: z.string().nullish(),
    unk_id: z.int().nullish(),
    continuing_subword_prefix: z.string().nullish(),
  }),
  post_processor: z.looseObject({}, 'it must add a first and a last token, such as [CLS] and [SEP]'),
});
export type Definition = z.infer<typeof definitionSchema>;

export type TokenizerFamily = 'wordPiece' | 'byteLevel' | 'unigram';

/** Whether a normalizer or pre-tokenizer is of a type, or is a sequence with such a step. */
export function hasStep(step: Definition['normalizer'], type: string): boolean {
  return JSON.stringify(step ?? null).includes(`"type":"${type}"`);
}

/** Older files do not name their model's type. */
export function familyOf({ model, pre_tokenizer }: Definition): TokenizerFamily {
  if (Array.isArray(model.vocab) && hasStep(pre_tokenizer, 'Metaspace')) return 'unigram';
  if (model.merges && hasStep(pre_tokenizer, 'ByteLevel')) return 'byteLevel';
  if (!model.merges && model.continuing_subword_prefix && model.unk_token) return 'wordPiece';
  throw new Error(
    'only WordPiece, byte-level BPE and Unigram tokenizers are supported. Choose another encoder.',
  );
}

/** The model's own pieces by id, without the added tokens. An id that no piece has is a hole. */
export function piecesOf({ model: { vocab } }: Definition): string[] {
  if (Array.isArray(vocab)) return vocab.map(([piece]) => piece);
  const pieces: string[] = [];
  for (const piece in vocab) pieces[vocab[piece]!] = piece;
  return pieces;
}

/** Takes all of a text as text: no padding, no truncation and no special tokens. The same object if it does. */
export function plain(definition: Definition): Definition {
  const { added_tokens, padding, truncation } = definition;
  if (!padding && !truncation && !added_tokens.some(({ special }) => special)) return definition;
  // Left in, a special token would turn a literal "[SEP]" in the news into a separator. But added tokens beyond
  // the vocabulary are numbered by their order, so one that others follow leaves a stand-in that no text holds.
  const lastOrdinary = added_tokens.reduce(
    (last, { id, special }) => (special ? last : Math.max(last, id)),
    0,
  );
  const firstAdded = lastOrdinary && piecesOf(definition).length;
  const ordinary = added_tokens.flatMap((token) => {
    if (!token.special) return [token];
    const standIn = { ...token, content: `\uffff${token.id}\uffff`, special: false, normalized: false };
    return token.id >= firstAdded && token.id < lastOrdinary ? [standIn] : [];
  });
  return { ...definition, added_tokens: ordinary, padding: null, truncation: null };
}
