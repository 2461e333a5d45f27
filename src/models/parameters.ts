import type { Affine } from '../backend/ops.js';
import type { Architecture, EncoderArchitecture } from './architecture.js';
import { Category } from './inputs.js';

/** Looks a parameter up by name. */
export type Parameters<Value> = (name: string) => Value;

export function affine<Value>(parameters: Parameters<Value>, name: string): Affine<Value> {
  return { weight: parameters(`${name}.weight`), bias: parameters(`${name}.bias`) };
}

export interface ParameterSpec {
  name: string;
  shape: number[];
  /** In the encoder: 0 for the embeddings, then 1 for the lowest layer. Absent in the head. */
  depth?: number;
  /** Whether weight decay applies: to matrices, but not to tables, biases or norms. */
  decays?: boolean;
  /** Whether it feeds a product large enough to be worth running in bf16. */
  reducible?: boolean;
  /** A head parameter starts uniform within ± this. */
  initialBound?: number;
}

function dense(
  name: string,
  outputs: number,
  inputs: number,
  traits: Partial<ParameterSpec> = {},
): ParameterSpec[] {
  return [
    { name: `${name}.weight`, shape: [outputs, inputs], decays: true, ...traits },
    { name: `${name}.bias`, shape: [outputs], ...traits },
  ];
}

export function encoderSpecs(encoder: EncoderArchitecture): ParameterSpec[] {
  const { width, expandedWidth } = encoder;
  const norm = (name: string, depth: number): ParameterSpec[] =>
    ['weight', 'bias'].map((part) => ({ name: `${name}.${part}`, shape: [width], depth }));
  const specs: ParameterSpec[] = [
    { name: 'encoder.embeddings.word', shape: [encoder.vocabulary, width], depth: 0 },
    { name: 'encoder.embeddings.position', shape: [encoder.positions, width], depth: 0 },
    { name: 'encoder.embeddings.tokenType', shape: [encoder.tokenTypes, width], depth: 0 },
    ...norm('encoder.embeddings.norm', 0),
  ];
  for (let layer = 0; layer < encoder.layers; layer++) {
    const prefix = `encoder.layers.${layer}`;
    const traits = { depth: layer + 1, reducible: true };
    specs.push(
      ...dense(`${prefix}.qkv`, 3 * width, width, traits),
      ...dense(`${prefix}.attentionOutput`, width, width, traits),
      ...norm(`${prefix}.attentionNorm`, traits.depth),
      ...dense(`${prefix}.expand`, expandedWidth, width, traits),
      ...dense(`${prefix}.contract`, width, expandedWidth, traits),
      ...norm(`${prefix}.outputNorm`, traits.depth),
    );
  }
  return specs;
}

/** They start as PyTorch's layers do: within ± 1/√inputs, and the GRU within ± 1/√G. */
export function headSpecs({ encoder: { width }, gruSize, labelCount }: Architecture): ParameterSpec[] {
  const channel = 2 * gruSize;
  const layer = (
    name: string,
    outputs: number,
    inputs: number,
    traits?: Partial<ParameterSpec>,
  ): ParameterSpec[] => dense(name, outputs, inputs, { initialBound: inputs ** -0.5, ...traits });
  const gru = { initialBound: gruSize ** -0.5 };
  return [
    ...['forward', 'backward'].flatMap((direction) => [
      ...layer(`semantic.gru.${direction}.input`, 3 * gruSize, width, { ...gru, reducible: true }),
      ...layer(`semantic.gru.${direction}.hidden`, 3 * gruSize, gruSize, gru),
    ]),
    ...layer('semantic.key', channel, channel),
    layer('semantic.query', channel, width)[0]!,
    layer('semantic.score', 1, channel)[0]!,
    layer('dictionary.value', channel, width, { reducible: true })[0]!,
    { name: 'dictionary.category', shape: [Object.keys(Category).length, channel], initialBound: 0.5 },
    layer('dictionary.query', channel, width)[0]!,
    ...layer('output', labelCount, 2 * channel),
  ];
}

export function parameterSpecs(architecture: Architecture): ParameterSpec[] {
  return [...encoderSpecs(architecture.encoder), ...headSpecs(architecture)];
}
