import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { Runtime } from '../backend/runtime.js';
import { type Lexicon, storedLexiconSchema } from '../data/lexicon/lexicon.js';
import type { Example } from '../data/rows/example.js';
import { InputError } from '../errors.js';
import type { BehaviourScores } from '../evaluate/behaviour.js';
import type { StepMetrics, ValidationMetrics } from '../events.js';
import { readJson, readParsed } from '../io/files.js';
import type { Config } from '../run/config.js';
import type { RunRecord, TrainingRules } from '../run/folder.js';
import { requireKnownFormat } from '../run/format-version.js';
import { EARLIER_BEHAVIOUR } from '../run/stored-config.js';

/** Raise it, with a step in `liftSweep` and a stored example in test/fixtures, when old sweeps would be misread. */
export const SWEEP_FORMAT = 2;

export const SWEEP_FILES = {
  record: 'sweep.json',
  rows: 'rows.json',
  lexicon: 'lexicon.json',
  cells: 'cells',
  placebos: 'placebos',
  winner: 'winner.yaml',
  parts: 'parts',
} as const;

export function sweepFile(folder: string, name: keyof typeof SWEEP_FILES): string {
  return join(folder, SWEEP_FILES[name]);
}

export type Part = 'train' | 'validation' | 'test';

export interface SweepRow extends Pick<Example, 'text' | 'entity' | 'spans'> {
  label: string;
  /** Whether the model reads a word outside the target, of the sweep's dictionary or else any of the grid's. */
  hasDictionaryWord: boolean;
  /** The share of the tokens that are in words of the sweep's dictionary, which uniform attention would give them. */
  dictionaryShare: number;
  /** Of a test row that is not from the first test file: its file's place in `testFiles`. */
  testFile?: number;
}

/** No text is in two parts. Folds rotate the validation texts; the test rows are the same in every fold. */
export type Fold<Row = SweepRow> = Record<Part, Row[]>;

/** One model, trained for each seed and fold. */
export interface Arm {
  /** Follows from the settings, and names the cells' files. */
  id: string;
  /** For people, and unique in the sweep: `distance+nearby λ=0.1 train.epochs=3`. */
  name: string;
  /** `full`, `plain`, `distance+nearby`, … without any part that makes no difference at this λ. */
  variant: string;
  lambda: number;
  /** Its values of the settings that `--grid` varies. */
  grid: Record<string, unknown>;
  /** How many of the training rows it draws for each seed. Absent if it trains on all. */
  rows?: number;
  /** All that the variant, λ and the grid set, by dotted key. */
  overrides: Record<string, unknown>;
  /** Whether its dictionary is a placebo, drawn for each seed and fold. */
  placebo: boolean;
  /** Of the dictionary, if the grid gives it another than the sweep's. */
  lexiconSha256?: string;
  /** Resolved. A cell sets `train.seed`. */
  config: Config;
  /** The id of the arm that differs only in λ = 0. Absent if there is none, or if it is this arm. */
  lossControl?: string;
  /** Likewise, of the arm that differs only in λ = 0 and having no dictionary channel. */
  dictionaryControl?: string;
}

/** Row by row, in the order of the fold's part, from the best checkpoint. */
export interface PartScores {
  /** Calibrated, in the order of the labels. */
  probabilities: number[][];
  /** Σ α over words of the arm's real dictionary outside the target, in a placebo arm too. Null for a model without α. */
  attentionMass: number[] | null;
  /** Those words' share of the tokens. A cell that has none measured α on the sweep's dictionary. */
  dictionaryShare?: number[];
}

export interface CellKey {
  /** The arm's id. */
  arm: string;
  seed: number;
  /** An index into the folds. */
  fold: number;
}

export interface DoneCell extends CellKey {
  status: 'done';
  /** Of training, validating and scoring; not of the work that cells share. */
  seconds: number;
  /** The lines that `train` would write to metrics.jsonl. */
  curve: (StepMetrics | ValidationMetrics)[];
  steps: number;
  bestStep: number;
  /** 1 without calibration. */
  temperature: number;
  runtime: Runtime;
  validation: PartScores;
  test: PartScores;
  /** Absent where no check applies, and in older cells. */
  behaviour?: BehaviourScores;
}

export interface FailedCell extends CellKey {
  status: 'failed';
  seconds: number;
  cause: string;
}

export type Cell = DoneCell | FailedCell;

export interface SweepRecord {
  format: number;
  /** So that its new cells have the rows and the windows of its old ones. `bySpelling` tells which texts are one. */
  rules?: TrainingRules & { bySpelling?: boolean };
  createdBy: string;
  labels: string[];
  wholeText: boolean;
  data: RunRecord['data'] & { test?: RunRecord['data']['train'] };
  /** Only if there are several. Their rows lie end to end in the test part, and `data.test` is the first. */
  testFiles?: RunRecord['data']['train'][];
  /** Rows of the validation and test files whose texts are also in an earlier part. */
  setAside: Record<'validation' | 'test', number>;
  encoder: RunRecord['encoder'];
  /** The SHA-256 of the weights in each encoder's folder, or in the `--init` run, if known. */
  startingWeights?: Record<string, string>;
  lexicons: RunRecord['lexicons'];
  /** The dictionaries that the grid gives the arms, named as in the arms' names. */
  gridLexicons?: { name: string; lexicon: Lexicon }[];
  /** What the arms vary. */
  config: Config;
  arms: Arm[];
  /** Those of earlier commands that the latest left out. Their cells stay, in case they are asked for again. */
  earlierArms: Arm[];
  seeds: number[];
  /** If so, `readSweep` gives no test rows and no test scores, and reports show validation results. */
  testHidden: boolean;
}

/** Folds hold indices into the rows. */
export interface StoredRows {
  rows: SweepRow[];
  folds: Fold<number>[];
}

export interface Sweep extends Omit<SweepRecord, 'earlierArms'> {
  folder: string;
  /** The real dictionary. */
  lexicon: Lexicon;
  /** One, without `--folds`. A row that is in several folds is the same object in each. */
  folds: Fold[];
  /** Those that have ended, by seed, then fold, then arm. A stopped sweep lacks the last ones. */
  cells: Cell[];
}

export function cellFile(folder: string, { arm, seed, fold }: CellKey, extension = 'json'): string {
  return join(sweepFile(folder, 'cells'), `${arm}-seed${seed}-fold${fold}.${extension}`);
}

/** In the order of running: seed by seed across the arms, so that a stopped sweep is balanced. */
export function cellKeys({ arms, seeds }: Pick<SweepRecord, 'arms' | 'seeds'>, folds: number): CellKey[] {
  return seeds.flatMap((seed) =>
    Array.from({ length: folds }, (_, fold) => arms.map(({ id }) => ({ arm: id, seed, fold }))).flat(),
  );
}

const readOwn = <Content>(file: string): Content => readParsed(file, (text) => JSON.parse(text) as Content);

/** The migration of sweeps: what an old format implies, as facts. */
function liftSweep(record: SweepRecord): SweepRecord {
  function lifted<Holder extends { config: Config }>(holder: Holder): Holder {
    const config = structuredClone(holder.config) as unknown as Record<string, Record<string, unknown>>;
    for (const [key, value] of EARLIER_BEHAVIOUR) {
      const [section, name] = key.split('.') as [string, string];
      config[section]![name] ??= value;
    }
    return { ...holder, config };
  }
  return {
    ...lifted(record),
    arms: record.arms.map(lifted),
    earlierArms: record.earlierArms.map(lifted),
    ...(record.format === 1 && { rules: { firstWindowOnly: true, isAdmitted: true, bySpelling: true } }),
  };
}

export function readSweepRecord(folder: string): SweepRecord {
  const file = sweepFile(folder, 'record');
  if (!existsSync(file)) {
    throw new InputError(
      `${folder} is not a sweep: it has no ${SWEEP_FILES.record}. Give a folder that bert-dca ablate made.`,
    );
  }
  const record = readJson(file, z.looseObject({ format: z.int(), arms: z.array(z.unknown()) }));
  requireKnownFormat(file, record.format, SWEEP_FORMAT);
  return liftSweep(record as unknown as SweepRecord);
}

export function readStoredRows(folder: string): StoredRows {
  return readOwn(sweepFile(folder, 'rows'));
}

export function readSweepLexicon(folder: string): Lexicon {
  return readJson(sweepFile(folder, 'lexicon'), storedLexiconSchema);
}

export function readCell(folder: string, key: CellKey): Cell | undefined {
  const file = cellFile(folder, key);
  return existsSync(file) ? readOwn(file) : undefined;
}

export function readSweep(folder: string): Sweep {
  const record = readSweepRecord(folder);
  const { rows, folds } = readStoredRows(folder);
  const rowsAt = (indices: number[]): SweepRow[] => indices.map((index) => rows[index]!);
  const cells = cellKeys(record, folds.length).flatMap((key) => readCell(folder, key) ?? []);
  for (const cell of cells) {
    if (record.testHidden && cell.status === 'done')
      cell.test = { probabilities: [], attentionMass: cell.test.attentionMass && [] };
  }
  return {
    ...record,
    folder,
    lexicon: readSweepLexicon(folder),
    folds: folds.map(({ train, validation, test }) => ({
      train: rowsAt(train),
      validation: rowsAt(validation),
      test: record.testHidden ? [] : rowsAt(test),
    })),
    cells,
  };
}
