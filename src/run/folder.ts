import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { z } from 'zod';
import { type Lexicon, storedLexiconSchema } from '../data/lexicon/lexicon.js';
import { Tokenizer } from '../data/tokenizer/tokenizer.js';
import { attempt, InputError } from '../errors.js';
import { PARTIAL_SUFFIX, readJson, writeAtomically } from '../io/files.js';
import { jsonLines } from '../io/json-lines.js';
import { claimFiles, LEDGER_FILES, removeOwn } from '../io/own-files.js';
import { architectureSchema } from '../models/architecture.js';
import type { Config } from './config.js';
import { requireKnownFormat } from './format-version.js';

/** Raise it, with a step in `liftRun` and a stored example in test/fixtures, when old runs would be misread. */
export const RUN_FORMAT = 3;

export const RUN_FILES = {
  best: 'best.safetensors',
  last: 'last.safetensors',
  frozen: 'frozen.safetensors',
  config: 'config.yaml',
  metrics: 'metrics.jsonl',
  result: 'result.json',
  notes: 'notes.jsonl',
  validation: 'validation.jsonl',
  modelLabels: 'model-labels.json',
  seen: 'seen.json',
  lexicon: 'lexicon.json',
  tokenizer: 'tokenizer.json',
  record: 'run.json',
} as const;

export function runFile(folder: string, name: keyof typeof RUN_FILES): string {
  return join(folder, RUN_FILES[name]);
}

const terms = { licence: z.string().optional(), credit: z.string().optional() };
const dataFile = z.object({ name: z.string(), sha256: z.string(), ...terms });
export type DataFile = z.infer<typeof dataFile>;
/** Several files that were read as one have `parts`. */
const dataset = dataFile.extend({ parts: z.array(dataFile).optional() });

/** All that scoring needs is here and not in the config, so configs can change between releases. */
const recordSchema = z.object({
  format: z.int().min(1).max(RUN_FORMAT),
  createdBy: z.string(),
  labels: z.array(z.string()),
  wholeText: z.boolean(),
  /** It learnt from whole texts beside entities, and scores both. */
  alsoWholeTexts: z.boolean().optional(),
  /** The columns that had to be named for training. */
  columns: z.record(z.string(), z.string()).default({}),
  maxLength: z.int(),
  architecture: architectureSchema,
  encoder: z.object({ name: z.string(), revision: z.string().optional(), ...terms }),
  /** Absent if they are not known. A built-in one has no hash. */
  lexicons: z.array(dataFile.partial({ sha256: true })).optional(),
  data: z.object({
    train: dataset,
    validation: dataset.optional(),
    unlabelled: dataset.optional(),
    keptOut: dataset.optional(),
  }),
  /** The model whose probabilities it learnt. Without one, a first pass labelled `data.unlabelled`. */
  teacher: dataFile.optional(),
  /** What trained its teacher and the runs that it started from. Its terms still hold for the weights. */
  earlierData: z.array(dataFile).optional(),
});

/** Where stored training differs from a new one. It goes on as it began. */
export interface TrainingRules {
  /** A row is one passage, however far apart its mentions lie. */
  firstWindowOnly?: boolean;
  /** Its data has been admitted, though today's checks may refuse it. */
  isAdmitted?: boolean;
}

export type RunRecord = z.infer<typeof recordSchema> & { rules?: TrainingRules };

/** Each file of a dataset. A student may have had no labelled rows, which is a dataset with no hash. */
export function filesOf(data?: RunRecord['data']['train']): DataFile[] {
  return data?.parts ?? (data?.sha256 ? [data] : []);
}

/** Every file that the run's weights derive from. */
export function taughtBy({ earlierData = [], data }: RunRecord): DataFile[] {
  return [...earlierData, ...filesOf(data.train), ...filesOf(data.unlabelled)];
}

/** The migration of runs: what an old format implies, as facts. Its missing settings have defaults in the schemas. */
function liftRun(record: RunRecord): RunRecord {
  return record.format < 3 ? { ...record, rules: { firstWindowOnly: true, isAdmitted: true } } : record;
}

/** Hashes of texts; see `textHash`. */
const seenSchema = z.object({
  /** By this run, its teacher or one that it started from, with labels or without. */
  trained: z.array(z.string()),
  validation: z.array(z.string()),
  /** Chose a checkpoint of a run that this one started from. */
  earlierValidation: z.array(z.string()),
});
export type SeenTexts = z.infer<typeof seenSchema>;

/** What a model's labels came to, in a run with unlabelled rows or a teacher. */
export const modelLabelledSchema = z.object({
  /** The unlabelled rows that it scored. */
  rows: z.int(),
  /** Those of them that the run trained on. */
  kept: z.int(),
  /** On the validation rows. Absent with a teacher, or with no such rows. */
  firstPassMacroF1: z.number().optional(),
});
export type ModelLabelled = z.infer<typeof modelLabelledSchema>;

export interface Run {
  folder: string;
  record: RunRecord;
  tokenizer: Tokenizer;
  lexicon: Lexicon;
  seen: SeenTexts;
}

export function isRun(folder: string): boolean {
  const mark = z.object({ format: z.int(), createdBy: z.string() });
  return attempt(() => readJson(runFile(folder, 'record'), mark)) !== undefined;
}

/** Whether a run can go here without touching anything that exists. */
export function isVacant(folder: string): boolean {
  if (!existsSync(folder)) return true;
  return (
    statSync(folder).isDirectory() &&
    readdirSync(folder).every((name) => [RUN_FILES.record + PARTIAL_SUFFIX, ...LEDGER_FILES].includes(name))
  );
}

export function readRun(folder: string): Run {
  const file = runFile(folder, 'record');
  if (!existsSync(file)) {
    throw new InputError(
      `${folder} is not a run: it has no ${RUN_FILES.record}. Give a folder that bert-dca train made.`,
    );
  }
  const { format } = readJson(file, z.object({ format: z.int() }));
  requireKnownFormat(file, format, RUN_FORMAT);
  return {
    folder,
    record: liftRun(readJson(file, recordSchema)),
    tokenizer: Tokenizer.fromFile(runFile(folder, 'tokenizer')),
    lexicon: readJson(runFile(folder, 'lexicon'), storedLexiconSchema),
    seen: readJson(runFile(folder, 'seen'), seenSchema),
  };
}

/**
 * Writes all but the weights, in place of any run that is there. The record comes first and marks the folder
 * as a run; the config comes last and marks it as whole.
 */
export function writeRun(
  { folder, record, tokenizer, lexicon, seen }: Run,
  config: Config,
  notes: object[],
): void {
  const json = (value: unknown): string => `${JSON.stringify(value, null, 2)}\n`;
  const names = Object.values(RUN_FILES).filter((name) => name !== RUN_FILES.notes || notes.length > 0);
  // Before anything goes, as a file of the user's may be in the way.
  claimFiles(folder, names);
  const stale = [
    'config',
    'result',
    'last',
    'best',
    'frozen',
    'metrics',
    'notes',
    'validation',
    'modelLabels',
  ] as const;
  removeOwn(
    folder,
    stale.map((name) => RUN_FILES[name]),
  );
  claimFiles(folder, names);
  writeAtomically(runFile(folder, 'record'), json(record));
  writeAtomically(runFile(folder, 'tokenizer'), tokenizer.json);
  writeAtomically(runFile(folder, 'lexicon'), json(lexicon));
  writeAtomically(runFile(folder, 'seen'), json(seen));
  if (notes.length > 0) writeAtomically(runFile(folder, 'notes'), jsonLines(notes));
  writeConfig(folder, config);
}

export function writeConfig(folder: string, config: Config): void {
  writeAtomically(runFile(folder, 'config'), stringify(config));
}

export type CheckpointName = 'best' | 'last';

/** Unless one is named: the best, or in a run that stopped before its first validation, the last. */
export function checkpointFile(folder: string, name?: CheckpointName): string {
  const names: CheckpointName[] = name ? [name] : ['best', 'last'];
  const file = names
    .map((candidate) => runFile(folder, candidate))
    .find((candidate) => existsSync(candidate));
  if (!file) {
    throw new InputError(
      `${folder} has no ${RUN_FILES[names[0]!]} yet. Go on with: bert-dca train --resume --out ${folder}`,
    );
  }
  return file;
}
