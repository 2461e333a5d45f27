import { z } from 'zod';
import type { Activation, Ops, RowLayout } from '../../backend/ops.js';
import type { DropoutRates, EncoderArchitecture } from '../architecture.js';
import type { ModelInputs } from '../inputs.js';
import type { Parameters, ParameterSpec } from '../parameters.js';

/** For the fields of a config.json. */
export const size = z.int().positive();
export const only = (value: string | boolean): z.ZodType =>
  z.literal(value, `only ${JSON.stringify(value)} is supported`).default(value);

/** What a transformers folder's config.json says about its encoder. */
export interface EncoderConfig {
  architecture: EncoderArchitecture;
  /** For each tensor that is stacked to make a parameter: the names that it may have, the usual one first. */
  storedNames: (parameter: string) => string[][];
  /** Rows at the top of the position table that no real token uses. */
  unusedPositions: number;
}

/** What a family's forward functions work with. `linear` and `norm` find their parameters by name. */
export interface EncoderTools<Value> {
  ops: Ops<Value>;
  parameters: Parameters<Value>;
  encoder: EncoderArchitecture;
  dropout: DropoutRates;
  linear: (x: Value, name: string, activation?: Activation) => Value;
  norm: (x: Value, name: string) => Value;
}

/** One layer of an encoder. */
export interface EncoderLayer {
  /** From 0. */
  index: number;
  /** What its parameters' names start with. */
  prefix: string;
}

/** All that is particular to a kind of encoder. */
export interface EncoderFamily {
  /** By transformers' `model_type`. */
  configs: Record<string, z.ZodType<EncoderConfig>>;
  /** Whether its products and norms have biases. If not, those in its specs are left out. */
  hasBiases: boolean;
  /** Whether a few activations dwarf the rest so far that int8 needs more care, or does harm. */
  hasOutliers?: boolean;
  embeddingSpecs(encoder: EncoderArchitecture): ParameterSpec[];
  layerSpecs(encoder: EncoderArchitecture, layer: EncoderLayer): ParameterSpec[];
  /** [N, H]. `mark` adds the entity's marker, where the model has one. */
  embed<Value>(tools: EncoderTools<Value>, inputs: ModelInputs<Value>, mark: (sum: Value) => Value): Value;
  /** [N, H] → [N, H]. `layout` has the layer's own reach and rotary positions. */
  layer<Value>(tools: EncoderTools<Value>, x: Value, layer: EncoderLayer, layout: RowLayout<Value>): Value;
}
