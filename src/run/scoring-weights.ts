import { z } from 'zod';
import type { ParameterSpec } from '../models/parameters.js';
import { withSafetensors } from '../models/weight-files/safetensors.js';
import { withMergedWeights } from './stored-weights.js';

/**
 * A checkpoint's weights as they score. Its calibration, a `temperature` in the metadata, is folded into the
 * output layer, so the logits of a run and of its export are calibrated alike.
 */
export function withScoringWeights<Result>(
  file: string,
  use: (read: (spec: ParameterSpec) => Float32Array) => Result,
): Result {
  return withMergedWeights(file, (read, { metadata }) => {
    const temperature = Number(metadata.temperature ?? 1);
    return use(({ name, shape }) => {
      const values = read({ name, shape });
      return name.startsWith('output.') ? values.map((value) => value / temperature) : values;
    });
  });
}

const summarySchema = z.object({
  step: z.int().default(0),
  suitsInt8: z.boolean().default(false),
  validation: z
    .object({ count: z.int(), accuracy: z.number(), macroF1: z.number() })
    .nullable()
    .default(null),
});

/** When a checkpoint was taken, and if it is the best, how it scored. */
export function checkpointSummary(file: string): z.output<typeof summarySchema> {
  return summarySchema.parse(JSON.parse(withSafetensors(file, ({ metadata }) => metadata.state ?? '{}')));
}
