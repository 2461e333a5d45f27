// BERT, and the encoders that differ from it only in their config and their names: DistilBERT, RoBERTa and XLM-R.
import { z } from 'zod';
import { dense, layerNorm } from '../parameters.js';
import { type EncoderConfig, type EncoderFamily, only, size } from './family.js';

/** Our name for each part, and the transformers modules that are stacked to make it. */
const MODULES: Record<string, string[]> = {
  word: ['word_embeddings'],
  position: ['position_embeddings'],
  tokenType: ['token_type_embeddings'],
  norm: ['LayerNorm'],
  qkv: ['attention.self.query', 'attention.self.key', 'attention.self.value'],
  attentionOutput: ['attention.output.dense'],
  attentionNorm: ['attention.output.LayerNorm'],
  expand: ['intermediate.dense'],
  contract: ['output.dense'],
  outputNorm: ['output.LayerNorm'],
};

const DISTILBERT_MODULES: typeof MODULES = {
  ...MODULES,
  qkv: ['attention.q_lin', 'attention.k_lin', 'attention.v_lin'],
  attentionOutput: ['attention.out_lin'],
  attentionNorm: ['sa_layer_norm'],
  expand: ['ffn.lin1'],
  contract: ['ffn.lin2'],
  outputNorm: ['output_layer_norm'],
};

/** `module` holds the encoder in a model with a head. */
function namesIn(module: 'bert' | 'distilbert' | 'roberta'): EncoderConfig['storedNames'] {
  const [stack, modules] =
    module === 'distilbert' ? ['transformer', DISTILBERT_MODULES] : ['encoder', MODULES];
  return (name) => {
    const [, layer, part, kind = 'weight'] =
      /^encoder\.(?:embeddings|layers\.(\d+))\.(\w+)(?:\.(\w+))?$/.exec(name)!;
    const prefix = layer === undefined ? 'embeddings' : `${stack}.layer.${layer}`;
    return modules[part!]!.map((stacked) => {
      const usual = `${prefix}.${stacked}.${kind}`;
      const older = usual
        .replace('LayerNorm.weight', 'LayerNorm.gamma')
        .replace('LayerNorm.bias', 'LayerNorm.beta');
      return [usual, older, `${module}.${usual}`, `${module}.${older}`];
    });
  };
}

const rate = z.number().default(0.1);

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
  module: 'bert' | 'roberta',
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
  return { architecture, storedNames: namesIn(module), unusedPositions };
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
    return { architecture, storedNames: namesIn('distilbert'), unusedPositions: 0 };
  });

export const bert: EncoderFamily = {
  configs: {
    bert: bertFields.transform((config) => likeBert(config, 'bert', 0)),
    distilbert,
    roberta,
    'xlm-roberta': roberta,
  },

  hasBiases: true,

  embeddingSpecs: ({ vocabulary, positions, tokenTypes, width }) => [
    { name: 'encoder.embeddings.word', shape: [vocabulary, width] },
    { name: 'encoder.embeddings.position', shape: [positions, width] },
    // DistilBERT has none.
    ...(tokenTypes > 0 ? [{ name: 'encoder.embeddings.tokenType', shape: [tokenTypes, width] }] : []),
    ...layerNorm('encoder.embeddings.norm', width),
  ],

  layerSpecs: ({ width, expandedWidth }, { prefix }) => [
    ...dense(`${prefix}.qkv`, 3 * width, width, { reducible: true }),
    ...dense(`${prefix}.attentionOutput`, width, width, { reducible: true }),
    ...layerNorm(`${prefix}.attentionNorm`, width),
    ...dense(`${prefix}.expand`, expandedWidth, width, { reducible: true }),
    ...dense(`${prefix}.contract`, width, expandedWidth, { reducible: true }),
    ...layerNorm(`${prefix}.outputNorm`, width),
  ],

  embed({ ops, parameters, encoder, dropout, norm }, { tokenIds, positions }, mark) {
    const table = (name: string, rows: typeof tokenIds): typeof tokenIds =>
      ops.gather(parameters(`encoder.embeddings.${name}`), rows);
    let sum = table('word', tokenIds); // [N, H]
    if (encoder.tokenTypes > 0) sum = ops.add(sum, table('tokenType', ops.zerosLike(tokenIds)));
    sum = mark(ops.add(sum, table('position', positions)));
    return ops.dropout(norm(sum, 'encoder.embeddings.norm'), dropout.hidden);
  },

  layer({ ops, encoder, dropout, linear, norm }, x, { prefix }, layout) {
    const context = ops.attention(linear(x, `${prefix}.qkv`), layout, encoder.heads, dropout.attention); // [N, H]
    const attended = linear(context, `${prefix}.attentionOutput`);
    const mixed = norm(ops.addDropout(x, attended, dropout.hidden), `${prefix}.attentionNorm`);
    const transformed = linear(linear(mixed, `${prefix}.expand`, 'gelu'), `${prefix}.contract`);
    return norm(ops.addDropout(mixed, transformed, dropout.hidden), `${prefix}.outputNorm`);
  },
};
