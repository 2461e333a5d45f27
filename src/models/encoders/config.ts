import { join } from 'node:path';
import { z } from 'zod';
import { InputError } from '../../errors.js';
import { readJson } from '../../io/files.js';
import type { EncoderArchitecture } from '../architecture.js';

const only = (value: string): z.ZodType => z.literal(value, `only "${value}" is supported`).default(value);
const size = z.int().positive();
const rate = z.number().default(0.1);

/** How transformers lays a family out. All are one architecture here. */
export interface EncoderConfig {
  architecture: EncoderArchitecture;
  /** The module that holds the encoder in a model with a head. */
  module: 'bert' | 'distilbert' | 'roberta';
  /** Rows at the top of the position table that no real token uses. */
  unusedPositions: number;
}

/** The defaults here and below are those of transformers. */
const bertFields = z.object({
  vocab_size: size,
  hidden_size: size,
  num_hidden_layers: size,
  num_attention_heads: size,
  intermediate_size: size,
  max_position_embeddings: size.default(512),
  type_vocab_size: size.default(2),
  layer_norm_eps: z.number().default(1e-12),
  hidden_dropout_prob: rate,
  attention_probs_dropout_prob: rate,
  hidden_act: only('gelu'),
  position_embedding_type: only('absolute'),
  is_decoder: z.literal(false, 'a decoder is not supported').optional(),
});

function likeBert(
  config: z.infer<typeof bertFields>,
  module: EncoderConfig['module'],
  unusedPositions: number,
): EncoderConfig {
  const architecture = {
    vocabulary: config.vocab_size,
    positions: config.max_position_embeddings - unusedPositions,
    tokenTypes: config.type_vocab_size,
    width: config.hidden_size,
    layers: config.num_hidden_layers,
    heads: config.num_attention_heads,
    expandedWidth: config.intermediate_size,
    normEpsilon: config.layer_norm_eps,
    hiddenDropout: config.hidden_dropout_prob,
    attentionDropout: config.attention_probs_dropout_prob,
  };
  return { architecture, module, unusedPositions };
}

/** RoBERTa counts positions from one past the id of its padding. */
const roberta = bertFields
  .extend({ pad_token_id: z.int().nonnegative().default(1) })
  .transform((config) => likeBert(config, 'roberta', config.pad_token_id + 1));

const distilbert = z
  .object({
    vocab_size: size,
    dim: size,
    n_layers: size,
    n_heads: size,
    hidden_dim: size,
    max_position_embeddings: size.default(512),
    dropout: rate,
    attention_dropout: rate,
    activation: only('gelu'),
  })
  .transform((config): EncoderConfig => {
    const architecture = {
      vocabulary: config.vocab_size,
      positions: config.max_position_embeddings,
      tokenTypes: 0,
      width: config.dim,
      layers: config.n_layers,
      heads: config.n_heads,
      expandedWidth: config.hidden_dim,
      normEpsilon: 1e-12,
      hiddenDropout: config.dropout,
      attentionDropout: config.attention_dropout,
    };
    return { architecture, module: 'distilbert', unusedPositions: 0 };
  });

const FAMILIES = new Map<string, z.ZodType<EncoderConfig>>([
  ['bert', bertFields.transform((config) => likeBert(config, 'bert', 0))],
  ['distilbert', distilbert],
  ['roberta', roberta],
  ['xlm-roberta', roberta],
]);

/** Configs from before 2020, FinBERT's among them, have no model_type. */
const modelType = z
  .object({
    model_type: z.string().optional(),
    architectures: z.array(z.string()).nullish(),
    dim: size.optional(),
  })
  .transform(({ model_type, architectures, dim }) => {
    if (model_type) return model_type;
    if (dim) return 'distilbert';
    return /^(XLM)?Roberta/.test(architectures?.[0] ?? '') ? 'roberta' : 'bert';
  });

export function readEncoderConfig(folder: string): EncoderConfig {
  const file = join(folder, 'config.json');
  const type = readJson(file, modelType);
  const family = FAMILIES.get(type);
  if (!family) {
    throw new InputError(
      `${file}: a "${type}" encoder is not supported. Use one of type ${[...FAMILIES.keys()].join(', ')}, such as google-bert/bert-base-uncased.`,
    );
  }
  const config = readJson(file, family);
  const { width, heads } = config.architecture;
  if (width % heads !== 0) throw new InputError(`${file}: ${heads} heads do not divide a width of ${width}.`);
  return config;
}
