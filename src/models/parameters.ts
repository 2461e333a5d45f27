import type { Affine } from '../backend/ops.js';
import { type Architecture, fusesEntity } from './architecture.js';
import { Category, MAX_DISTANCE } from './inputs.js';
import { TAG_COUNT } from './tags.js';

/** Looks a parameter up by name. */
export type Parameters<Value> = (name: string) => Value;

export function affine<Value>(parameters: Parameters<Value>, name: string): Affine<Value> {
  return { weight: parameters(`${name}.weight`), bias: parameters(`${name}.bias`) };
}

export interface ParameterSpec {
  name: string;
  shape: number[];
  /** Whether it starts from the encoder's checkpoint, and not at random. */
  pretrained?: boolean;
  frozen?: boolean;
  /** Whether it is part of an adapter. */
  adapts?: boolean;
  /** The setting that gives its peak rate, and how many times `layerDecay` lowers that. By default, the head's rate. */
  rate?: { peak: 'learningRate' | 'adapterLearningRate' | 'taggerLearningRate'; decays: number };
  /** Whether weight decay applies: to matrices, but not to tables, biases or norms. */
  decays?: boolean;
  /** Whether it feeds a product large enough to be worth running in half precision. */
  reducible?: boolean;
  /** Whether it is a layer norm's. */
  normalizes?: boolean;
  /** A head parameter starts uniform within ± this. */
  initialBound?: number;
}

export function isLargeMatrix({ reducible, shape, adapts }: ParameterSpec): boolean {
  return reducible === true && shape.length === 2 && !adapts;
}

/** Which of the encoder's parameters train. */
export interface Tuning {
  /** How many layers are frozen along with the embeddings. Absent if even those train. */
  frozenLayers?: number;
  /** Given a rank, all of the encoder is frozen, and the matrices above `frozenLayers` have adapters. */
  adapterRank?: number;
}

export function dense(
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

export function layerNorm(name: string, width: number): ParameterSpec[] {
  return ['weight', 'bias'].map((part) => ({ name: `${name}.${part}`, shape: [width], normalizes: true }));
}

/** They start as PyTorch's layers do: within ± 1/√inputs, and the GRU within ± 1/√G. */
export function headSpecs(architecture: Architecture): ParameterSpec[] {
  const { encoder, gruSize, labelCount, semantic, dictionaryChannel, distance, entityPass } = architecture;
  const { width } = encoder;
  const channel = 2 * gruSize;
  const specs: ParameterSpec[] = [];
  const layer = (name: string, outputs: number, inputs: number, traits?: Partial<ParameterSpec>): void =>
    void specs.push(...dense(name, outputs, inputs, { initialBound: inputs ** -0.5, ...traits }));
  const matrix: typeof layer = (...parts) => {
    layer(...parts);
    specs.pop();
  };
  const table = (name: string, rows: number): void =>
    void specs.push({ name, shape: [rows, channel], initialBound: 0.5 });

  // About the size of an entry of a pretrained embedding.
  if (entityPass === 'separate') matrix('marker', width, 1, { initialBound: 0.05 });
  if (semantic === 'projection') layer('semantic.projection', channel, width, { reducible: true });
  for (const direction of semantic === 'bigru' ? ['forward', 'backward'] : []) {
    const initialBound = gruSize ** -0.5;
    layer(`semantic.gru.${direction}.input`, 3 * gruSize, width, { initialBound, reducible: true });
    layer(`semantic.gru.${direction}.hidden`, 3 * gruSize, gruSize, { initialBound });
  }
  if (semantic !== 'entity') {
    layer('semantic.key', channel, channel);
    matrix('semantic.query', channel, width);
    matrix('semantic.score', 1, channel);
    if (distance) table('semantic.distance', 2 * MAX_DISTANCE + 1);
  }
  if (dictionaryChannel) {
    matrix('dictionary.value', channel, width, { reducible: true });
    table('dictionary.category', Object.keys(Category).length);
    matrix('dictionary.query', channel, width);
  }
  const channels = Number(semantic !== 'entity') + Number(dictionaryChannel);
  layer('output', labelCount, channels * channel + (fusesEntity(architecture) ? width : 0));
  // No bias, whose gradient would cost a launch: the constant part of the encoder's output stands in for one.
  // It starts at zero and learns quickly, or its first gradients would bend the encoder at the labels' expense.
  const rate = { peak: 'taggerLearningRate', decays: 0 } as const;
  if (architecture.tagger) matrix('tagger', TAG_COUNT, width, { initialBound: 0, rate });
  return specs;
}
