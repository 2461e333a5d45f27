import { z } from 'zod';

const column = (what: string): z.ZodOptional<z.ZodString> =>
  z.string().optional().describe(`The column that holds ${what}, if its name is not a usual one.`);

/** The settings under `data` that say how a file is read. */
export const readingSchema = z.object({
  wholeText: z.boolean().default(false).describe('Label whole texts and ignore entities.'),
  columns: z
    .strictObject({
      text: column('the text'),
      entity: column("the entity's name"),
      start: column("the entity's start"),
      end: column("the entity's end"),
      label: column('the label'),
    })
    .prefault({}),
});

export type Reading = z.input<typeof readingSchema>;

/** The reading settings that are set among other options. */
export function readingOf(options: Reading): Reading {
  const entries = Object.entries(options).filter(
    ([key, value]) => key in readingSchema.shape && value !== undefined,
  );
  return Object.fromEntries(entries);
}

export const READING_KEYS = Object.keys(readingSchema.shape).map((name) => `data.${name}`);
