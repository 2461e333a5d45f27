import type { z } from 'zod';
import type { Ops, RowLayout } from '../../backend/ops.js';
import type { DropoutRates, EncoderArchitecture } from '../architecture.js';
import type { ModelInputs } from '../inputs.js';
import type { Parameters, ParameterSpec } from '../parameters.js';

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
  layout: RowLayout<Value>;
  dropout: DropoutRates;
  linear: (x: Value, name: string, activation?: 'gelu') => Value;
  norm: (x: Value, name: string) => Value;
}

/** All that is particular to a kind of encoder. A layer's parameters are named from its `prefix`. */
export interface EncoderFamily {
  /** By transformers' `model_type`. */
  configs: Record<string, z.ZodType<EncoderConfig>>;
  embeddingSpecs(encoder: EncoderArchitecture): ParameterSpec[];
  layerSpecs(encoder: EncoderArchitecture, prefix: string): ParameterSpec[];
  /** [N, H]. `mark` adds the entity's marker, where the model has one. */
  embed<Value>(tools: EncoderTools<Value>, inputs: ModelInputs<Value>, mark: (sum: Value) => Value): Value;
  /** [N, H] → [N, H] */
  layer<Value>(tools: EncoderTools<Value>, x: Value, prefix: string): Value;
}
