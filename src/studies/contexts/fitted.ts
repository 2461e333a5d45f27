import { statSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { PRECISIONS } from '../../backend/runtime.js';
import { readParsed } from '../../io/files.js';
import { writeOutFile } from '../../io/out-file.js';
import { requireKnownFormat } from '../../run/format-version.js';
import { SECTIONS } from '../choices.js';
import { CONTEXTS_FILE } from './folder.js';

export const CONTEXTS_FORMAT = 2;

const pattern = z.string().refine((source) => new RegExp(source, 'gu'));

const fittedSchema = z
  .object({
    format: z.literal([1, CONTEXTS_FORMAT]),
    encoder: z.object({ name: z.string(), revision: z.string().optional(), sha256: z.string() }),
    /** Of the embeddings that the centres were fitted on. */
    precision: z.enum(PRECISIONS).optional(),
    /** No cut into clauses falls inside one of these. */
    phrases: z.array(z.string()),
    masks: z.array(z.object({ mask: z.string(), pattern })),
    /** How the shares beside this file were measured. The contexts do not depend on it. */
    shares: z.object({
      /** What judged the clauses, for people. */
      sentiment: z.string(),
      section: z.enum(SECTIONS),
      /** Documents. */
      dropped: z.record(z.string(), z.int()),
    }),
    seed: z.int(),
    /** How many clauses the centres were fitted on. */
    sampled: z.int(),
    /** Null where k was given. */
    gap: z
      .object({
        k: z.int().nullable(),
        curve: z.array(z.object({ k: z.int(), gap: z.number(), error: z.number() })),
      })
      .nullable(),
    /** The largest first. Elsewhere they are numbered from 1. */
    contexts: z.array(z.object({ central: z.array(z.string()), centre: z.array(z.number()).min(1) })).min(1),
  })
  .refine(
    ({ contexts }) => new Set(contexts.map(({ centre }) => centre.length)).size === 1,
    'its centres differ in length. Restore the file.',
  );

/** All that it takes to give new clauses their contexts. */
export type FittedContexts = z.infer<typeof fittedSchema> & {
  /** Whether a side's share in a context is of all the document's clauses, and not of that context's. */
  sharesOfDocument?: boolean;
};
export type Measurement = FittedContexts['shares'];

/** The migration of saved contexts: what an old format implies, as facts. */
function liftContexts(fitted: FittedContexts): FittedContexts {
  return fitted.format === 1 ? { ...fitted, sharesOfDocument: true } : fitted;
}

/** From the file, or from the folder that holds it. */
export function readFitted(path: string): FittedContexts {
  const file = statSync(path, { throwIfNoEntry: false })?.isDirectory() ? join(path, CONTEXTS_FILE) : path;
  const stored = readParsed(file, (text) => z.looseObject({ format: z.int() }).parse(JSON.parse(text)));
  requireKnownFormat(file, stored.format, CONTEXTS_FORMAT);
  return liftContexts(readParsed(file, () => fittedSchema.parse(stored)));
}

export function writeFitted(folder: string, fitted: FittedContexts): void {
  // A centre on one line.
  const json = JSON.stringify(fitted, null, 2).replace(/\n +(-?\d[^\n]*)/g, '$1');
  writeOutFile(join(folder, CONTEXTS_FILE), `${json}\n`);
}
