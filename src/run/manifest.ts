import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { CheckError, InputError, messageOf } from '../errors.js';
import { fileSha256, readJson } from '../io/files.js';
import { rememberedSha256 } from '../io/remembered-hash.js';
import { architectureSchema } from '../models/architecture.js';
import { requireKnownFormat } from './format-version.js';

/** Raise it, with a migration and a stored example in test/fixtures, when old bundles would be misread. */
export const BUNDLE_FORMAT = 1;

export const BUNDLE_FILES = {
  graph: 'model.onnx',
  tokenizer: 'tokenizer.json',
  manifest: 'manifest.json',
  card: 'README.md',
} as const;

/** A large graph keeps its weights in a file of their own. */
export const ALL_BUNDLE_FILES = [...Object.values(BUNDLE_FILES), `${BUNDLE_FILES.graph}.data`];

/** The graph's name for each output of the model. */
export const OUTPUT_NAMES = {
  logits: 'logits',
  probabilities: 'probabilities',
  attention: 'attention',
  dictionaryAttention: 'dictionary_attention',
  tags: 'tags',
} as const;

const source = z.object({
  name: z.string(),
  sha256: z.string().optional(),
  revision: z.string().optional(),
  /** Null where it is not known. */
  licence: z.string().nullable(),
  credit: z.string().optional(),
});
/** Absent where the rows are not kept, and in the bundles of 0.3.0. */
const certainty = {
  interval: z.object({ low: z.number(), high: z.number() }).optional(),
  untested: z.array(z.string()).optional(),
};
const score = z.object({ count: z.int(), accuracy: z.number(), macroF1: z.number(), ...certainty });
const change = z.object({
  count: z.int(),
  baseline: z.number(),
  candidate: z.number(),
  difference: z.number(),
  low: z.number(),
  high: z.number(),
});

const referenceCase = z.object({
  text: z.string(),
  /** Absent for a whole text. */
  entity: z.string().optional(),
  start: z.int(),
  end: z.int(),
  inputIds: z.array(z.int()),
  /** Where `entity_mask` is 1. */
  entityTokens: z.array(z.int()),
  probabilities: z.array(z.number()),
});

const manifestSchema = z.object({
  format: z.literal(BUNDLE_FORMAT),
  opset: z.int(),
  leastOnnxRuntime: z.string(),
  precision: z.enum(['fp32', 'int8']),
  labels: z.array(z.string()),
  wholeText: z.boolean(),
  /** It scores whole texts beside entities. */
  alsoWholeTexts: z.boolean().optional(),
  columns: z.record(z.string(), z.string()),
  maxLength: z.int().min(3),
  window: z.string(),
  /** Each file's SHA-256, by a name that cannot lead out of the folder. */
  files: z.record(z.string().regex(/^\w[\w.-]*$/), z.string()),
  metrics: z.object({
    validation: score.nullable(),
    int8: z.object({ count: z.int(), fp32MacroF1: z.number(), macroF1: z.number(), ...certainty }).optional(),
    data: score
      .extend({
        name: z.string(),
        sha256: z.string(),
        isValidation: z.boolean(),
        minF1: z.number().optional(),
      })
      .optional(),
    /** Macro-F1 against the model that it was to replace. */
    baseline: change
      .extend({
        name: z.string().optional(),
        maxDrop: z.number(),
        byFile: z.record(z.string(), change).optional(),
      })
      .optional(),
  }),
  provenance: z.object({
    versions: z.object({ trainedBy: z.string(), exportedBy: z.string(), onnxRuntime: z.string() }),
    seed: z.int(),
    step: z.int(),
    encoder: source,
    data: z.object({
      train: source,
      /** Only if `train` stands for several files, or for none. */
      trainParts: z.array(source).optional(),
      validation: source.optional(),
      earlier: z.array(source).optional(),
      /** Labelled by `teacher` or, without one, by a first pass. */
      unlabelled: z.array(source).optional(),
    }),
    teacher: source.optional(),
    dictionaries: z.array(source),
    architecture: architectureSchema,
    config: z.record(z.string(), z.unknown()),
  }),
  reference: z.object({ tolerance: z.number(), cases: z.array(referenceCase).min(1) }),
  /** Of this file without this field; see `manifestDigest`. */
  digest: z.string(),
});
export type Manifest = z.infer<typeof manifestSchema>;
export type ManifestSource = z.infer<typeof source>;

/** Shows an edit or damage, such as labels in another order. It is no signature. */
export function manifestDigest(manifest: object): string {
  return hash('sha256', JSON.stringify({ ...manifest, digest: undefined }));
}

export function isBundle(folder: string): boolean {
  return [BUNDLE_FILES.manifest, BUNDLE_FILES.graph].some((name) => existsSync(join(folder, name)));
}

/** Damage is a `CheckError`. */
export function readManifest(folder: string): Manifest {
  const file = join(folder, BUNDLE_FILES.manifest);
  if (!isBundle(folder)) {
    throw new InputError(
      `${folder} is not a bundle: it has no ${BUNDLE_FILES.manifest}. Give a folder that bert-dca export made.`,
    );
  }
  const damaged = (cause: string): CheckError => new CheckError(`${cause} Copy or export the bundle again.`);
  function read<Schema extends z.ZodType>(schema: Schema): z.output<Schema> {
    try {
      return readJson(file, schema);
    } catch (error) {
      throw damaged(messageOf(error).replace(/\.?$/, '.'));
    }
  }
  const { format } = read(z.object({ format: z.int() }));
  requireKnownFormat(file, format, BUNDLE_FORMAT);
  const manifest = read(manifestSchema);
  if (manifestDigest(read(z.record(z.string(), z.unknown()))) !== manifest.digest) {
    throw damaged(`${file} has been changed since it was exported.`);
  }
  return manifest;
}

/** `afresh` reads even a file that has not been written to since it was last checked. */
export async function requireHashes(
  folder: string,
  files: [name: string, sha256: string][],
  afresh = false,
): Promise<void> {
  for (const [name, expected] of files) {
    const file = join(folder, name);
    const found = await (afresh ? fileSha256(file) : rememberedSha256(file, expected)).catch(() => undefined);
    if (found === expected) continue;
    const cause = found
      ? 'is not the file that was exported: its SHA-256 differs'
      : 'is missing or cannot be read';
    throw new CheckError(`${file} ${cause}. Copy or export the bundle again.`);
  }
}
