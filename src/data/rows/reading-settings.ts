import { z } from 'zod';
import type { Aliases } from '../entities/name-finder.js';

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
  labels: z
    .record(
      z.string(),
      z.string().trim().min(1),
      'expected names by label, as in "{0: negative, 1: positive}"',
    )
    .optional()
    .describe('Names for labels, as in `{0: negative, 1: positive, 2: neutral}`. `--labels` sets it.'),
  thresholds: z
    .union(
      [
        z.number(),
        z.tuple([z.number(), z.number()]).refine(([low, high]) => low <= high, 'expected the lower first'),
      ],
      'expected one number, or two as in [-0.1, 0.1]',
    )
    .optional()
    .describe(
      'Cuts scores into labels: neutral from the first to the second of two, or positive from a single one. `--thresholds` sets it.',
    ),
  encoding: z
    .string()
    .min(1)
    .optional()
    .describe("A text file's encoding, instead of a guess. `--encoding` sets it."),
  sheet: z
    .union([z.string().min(1), z.int().positive()], 'expected a name, or a number from 1')
    .optional()
    .describe("A workbook's sheet, by name or number. `--sheet` sets it."),
  header: z
    .array(z.string(), 'expected a list of names, as in [label, entity, text]')
    .refine(
      (names) => new Set(names.filter(Boolean)).size === names.filter(Boolean).length,
      'expected each name once',
    )
    .optional()
    .describe('The names of the columns of a table that has no header. `--header` sets it.'),
  aliases: z
    .string()
    .min(1)
    .optional()
    .describe('A file of entities and the other names that texts have for them. `--aliases` sets it.'),
  exactNames: z
    .boolean()
    .default(false)
    .describe('Look for a name only as it is written or listed, and set its row aside if the text lacks it.'),
});

export type Reading = Omit<z.input<typeof readingSchema>, 'aliases'> & { aliases?: Aliases };

/** The reading settings that are set among other options. */
export function readingOf(options: Reading): Reading {
  const entries = Object.entries(options).filter(
    ([key, value]) => key in readingSchema.shape && value !== undefined,
  );
  return Object.fromEntries(entries);
}

export const READING_KEYS = Object.keys(readingSchema.shape).map((name) => `data.${name}`);
