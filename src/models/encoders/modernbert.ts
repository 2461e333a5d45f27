// ModernBERT: rotary positions, mostly local attention, a gated feed-forward, a norm before each block, and no biases.
import { z } from 'zod';
import { dense, layerNorm } from '../parameters.js';
import { type EncoderConfig, type EncoderFamily, only, size } from './family.js';

/** Our name for each part, and transformers'. */
const MODULES: Record<string, string> = {
  word: 'tok_embeddings',
  norm: 'norm',
  attentionNorm: 'attn_norm',
  qkv: 'attn.Wqkv',
  attentionOutput: 'attn.Wo',
  expandNorm: 'mlp_norm',
  expand: 'mlp.Wi',
  contract: 'mlp.Wo',
};

const storedNames: EncoderConfig['storedNames'] = (name) => {
  const [, owner, part] = /^encoder\.(embeddings|layers\.\d+)\.(\w+)/.exec(name)!;
  const usual = part === 'finalNorm' ? 'final_norm.weight' : `${owner}.${MODULES[part!]}.weight`;
  return [[usual, `model.${usual}`]];
};

const base = z.number().positive();
const rotary = z.object({ rope_type: only('default'), rope_theta: base.optional() }).nullish();
const rate = z.number().default(0);

/** The defaults are those of transformers. Since its version 5, it saves `layer_types` and `rope_parameters`. */
const config = z
  .object({
    vocab_size: size,
    hidden_size: size,
    num_hidden_layers: size,
    num_attention_heads: size,
    intermediate_size: size,
    max_position_embeddings: size.default(8192),
    norm_eps: z.number().default(1e-5),
    mlp_dropout: rate,
    attention_dropout: rate,
    local_attention: size.default(128),
    global_attn_every_n_layers: size.default(3),
    layer_types: z.array(z.enum(['full_attention', 'sliding_attention'])).nullish(),
    global_rope_theta: base.default(160_000),
    local_rope_theta: base.nullable().default(10_000),
    rope_parameters: z.object({ full_attention: rotary, sliding_attention: rotary }).nullish(),
    rope_scaling: z.null('scaled positions are not supported').optional(),
    hidden_activation: only('gelu'),
    norm_bias: only(false),
    attention_bias: only(false),
    mlp_bias: only(false),
  })
  .refine(({ layer_types, num_hidden_layers }) => !layer_types || layer_types.length === num_hidden_layers, {
    path: ['layer_types'],
    message: 'there must be one for each layer',
  })
  .refine(({ hidden_size, num_attention_heads }) => (hidden_size / num_attention_heads) % 2 !== 1, {
    path: ['num_attention_heads'],
    message: 'rotary positions need heads of an even width',
  })
  .transform((fields): EncoderConfig => {
    const { layer_types, rope_parameters, global_rope_theta, local_rope_theta } = fields;
    const global = { rotaryBase: rope_parameters?.full_attention?.rope_theta ?? global_rope_theta };
    const local = {
      reach: Math.floor(fields.local_attention / 2),
      rotaryBase: rope_parameters?.sliding_attention?.rope_theta ?? local_rope_theta ?? global_rope_theta,
    };
    const isGlobal = (layer: number): boolean =>
      layer_types ? layer_types[layer] === 'full_attention' : layer % fields.global_attn_every_n_layers === 0;
    const architecture = {
      family: 'modernbert',
      vocabulary: fields.vocab_size,
      positions: fields.max_position_embeddings,
      tokenTypes: 0,
      width: fields.hidden_size,
      layers: fields.num_hidden_layers,
      heads: fields.num_attention_heads,
      expandedWidth: fields.intermediate_size,
      normEpsilon: fields.norm_eps,
      hiddenDropout: fields.mlp_dropout,
      attentionDropout: fields.attention_dropout,
      attention: Array.from({ length: fields.num_hidden_layers }, (_, layer) =>
        isGlobal(layer) ? global : local,
      ),
    };
    return { architecture, storedNames, unusedPositions: 0 };
  });

export const modernBert: EncoderFamily = {
  configs: { modernbert: config },

  hasBiases: false,

  // ModernBERT-base reaches 35,000 where RoBERTa-base reaches 300.
  hasOutliers: true,

  embeddingSpecs: ({ vocabulary, width }) => [
    { name: 'encoder.embeddings.word', shape: [vocabulary, width] },
    // Not a `layerNorm`, which may run in half precision. This one starts a sum that runs through every layer.
    { name: 'encoder.embeddings.norm.weight', shape: [width] },
  ],

  layerSpecs: ({ width, expandedWidth, layers }, { prefix, index }) => [
    ...(index > 0 ? layerNorm(`${prefix}.attentionNorm`, width) : []),
    ...dense(`${prefix}.qkv`, 3 * width, width, { reducible: true }),
    ...dense(`${prefix}.attentionOutput`, width, width, { reducible: true }),
    ...layerNorm(`${prefix}.expandNorm`, width),
    ...dense(`${prefix}.expand`, 2 * expandedWidth, width, { reducible: true }),
    ...dense(`${prefix}.contract`, width, expandedWidth, { reducible: true }),
    ...(index === layers - 1 ? layerNorm(`${prefix}.finalNorm`, width) : []),
  ],

  embed({ ops, parameters, dropout, norm }, { tokenIds }, mark) {
    const words = mark(ops.gather(parameters('encoder.embeddings.word'), tokenIds)); // [N, H]
    return ops.dropout(norm(words, 'encoder.embeddings.norm'), dropout.hidden);
  },

  layer({ ops, encoder, dropout, linear, norm }, x, { prefix, index }, layout) {
    // The embeddings' norm serves the lowest layer.
    const qkv = linear(index > 0 ? norm(x, `${prefix}.attentionNorm`) : x, `${prefix}.qkv`);
    const context = ops.attention(qkv, layout, encoder.heads, dropout.attention); // [N, H]
    const mixed = ops.addDropout(x, linear(context, `${prefix}.attentionOutput`), dropout.attention);
    const gated = linear(norm(mixed, `${prefix}.expandNorm`), `${prefix}.expand`, 'geglu');
    const sum = ops.add(mixed, linear(ops.dropout(gated, dropout.hidden), `${prefix}.contract`));
    return index === encoder.layers - 1 ? norm(sum, `${prefix}.finalNorm`) : sum;
  },
};
