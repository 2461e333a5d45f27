import { join } from 'node:path';
import { z } from 'zod';
import { InputError } from '../errors.js';
import { readJson } from '../files.js';
import type { EncoderArchitecture } from './architecture.js';
import type { ParameterSpec } from './parameters.js';
import type { SafetensorsFile } from './safetensors.js';

const only = (value: string): z.ZodType => z.literal(value, `only "${value}" is supported`).default(value);
const size = z.int().positive();

/** The defaults are those of transformers' BertConfig. */
const bertConfig = z
  .object({
    vocab_size: size,
    hidden_size: size,
    num_hidden_layers: size,
    num_attention_heads: size,
    intermediate_size: size,
    max_position_embeddings: size.default(512),
    type_vocab_size: size.default(2),
    layer_norm_eps: z.number().default(1e-12),
    hidden_dropout_prob: z.number().default(0.1),
    attention_probs_dropout_prob: z.number().default(0.1),
    hidden_act: only('gelu'),
    position_embedding_type: only('absolute'),
    is_decoder: z.literal(false, 'a decoder is not supported').optional(),
  })
  .refine(
    (config) => config.hidden_size % config.num_attention_heads === 0,
    'the heads must divide hidden_size',
  );

export function readEncoderArchitecture(folder: string): EncoderArchitecture {
  const file = join(folder, 'config.json');
  const { model_type } = readJson(file, z.object({ model_type: z.string().default('bert') }));
  if (model_type !== 'bert') {
    throw new InputError(
      `${file}: a "${model_type}" encoder is not supported. Use one of type "bert", such as google-bert/bert-base-uncased.`,
    );
  }
  const config = readJson(file, bertConfig);
  return {
    vocabulary: config.vocab_size,
    positions: config.max_position_embeddings,
    tokenTypes: config.type_vocab_size,
    width: config.hidden_size,
    layers: config.num_hidden_layers,
    heads: config.num_attention_heads,
    expandedWidth: config.intermediate_size,
    normEpsilon: config.layer_norm_eps,
    hiddenDropout: config.hidden_dropout_prob,
    attentionDropout: config.attention_probs_dropout_prob,
  };
}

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

export function transformersNames(name: string): string[] {
  const [, layer, part, kind = 'weight'] = /^encoder\.(?:embeddings|layers\.(\d+))\.(\w+)(?:\.(\w+))?$/.exec(
    name,
  )!;
  const prefix = layer === undefined ? 'embeddings' : `encoder.layer.${layer}`;
  return MODULES[part!]!.map((module) => `${prefix}.${module}.${kind}`);
}

/** Reads one encoder parameter from a transformers checkpoint. */
export function readPretrained(weights: SafetensorsFile, { name, shape }: ParameterSpec): Float32Array {
  const parts = transformersNames(name).map((usual, _, all) => {
    const older = usual
      .replace('LayerNorm.weight', 'LayerNorm.gamma')
      .replace('LayerNorm.bias', 'LayerNorm.beta');
    const stored = [usual, older, `bert.${usual}`, `bert.${older}`].find((spelling) => weights.has(spelling));
    return weights.read(stored ?? usual, shape.with(0, shape[0]! / all.length));
  });
  if (parts.length === 1) return parts[0]!;
  const stacked = new Float32Array(parts.length * parts[0]!.length);
  parts.forEach((part, index) => stacked.set(part, index * part.length));
  return stacked;
}
