import { z } from 'zod';

const size = z.int().positive();

/** All that fixes the model's tensors and arithmetic. A run stores it. */
export const architectureSchema = z.object({
  encoder: z.object({
    vocabulary: size,
    positions: size,
    tokenTypes: size,
    width: size,
    layers: size,
    heads: size,
    expandedWidth: size,
    normEpsilon: z.number(),
    hiddenDropout: z.number(),
    attentionDropout: z.number(),
  }),
  gruSize: size,
  labelCount: size,
});

export type Architecture = z.infer<typeof architectureSchema>;
export type EncoderArchitecture = Architecture['encoder'];

export interface DropoutRates {
  hidden: number;
  attention: number;
  fusion: number;
}

export const NO_DROPOUT: DropoutRates = { hidden: 0, attention: 0, fusion: 0 };
