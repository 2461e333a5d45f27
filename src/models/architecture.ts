import { z } from 'zod';

const size = z.int().positive();

export const SEMANTIC_CHANNELS = ['bigru', 'projection', 'entity'] as const;
export const ENTITY_PASSES = ['shared', 'separate'] as const;

/** All that fixes the model's tensors and arithmetic. A run stores it. */
export const architectureSchema = z.object({
  encoder: z.object({
    /** Absent for BERT's. */
    family: z.string().optional(),
    vocabulary: size,
    positions: size,
    tokenTypes: z.int().nonnegative(),
    width: size,
    layers: size,
    heads: size,
    expandedWidth: size,
    normEpsilon: z.number(),
    hiddenDropout: z.number(),
    attentionDropout: z.number(),
    /** By layer. Absent if each layer sees all of a text, and positions come with the embeddings. */
    attention: z
      .array(
        z.object({
          /** How many tokens it sees to either side, if not all. */
          reach: z.int().nonnegative().optional(),
          /** Of its rotary positions' wavelengths, if it has those. */
          rotaryBase: z.number().positive().optional(),
        }),
      )
      .optional(),
  }),
  gruSize: size,
  labelCount: size,
  // The defaults are the one model of run format 1, and must never change.
  semantic: z.enum(SEMANTIC_CHANNELS).default('bigru'),
  dictionaryChannel: z.boolean().default(true),
  wordsOnly: z.boolean().default(false),
  entityRow: z.boolean().default(false),
  distance: z.boolean().default(false),
  entityPass: z.enum(ENTITY_PASSES).default('shared'),
  tagger: z.boolean().default(false),
});

export type Architecture = z.infer<typeof architectureSchema>;
export type EncoderArchitecture = Architecture['encoder'];

export function fusesEntity({ semantic, entityRow }: Architecture): boolean {
  return entityRow || semantic === 'entity';
}

export interface DropoutRates {
  hidden: number;
  attention: number;
  fusion: number;
}

export const NO_DROPOUT: DropoutRates = { hidden: 0, attention: 0, fusion: 0 };
