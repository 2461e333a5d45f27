import { existsSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { WORKER_FILES } from '../cluster/shards.js';
import { InputError } from '../errors.js';
import { PARTIAL_SUFFIX, writeAtomically } from '../io/files.js';
import {
  claimFiles,
  filesLike,
  LEDGER_FILES,
  ownFiles,
  removeLike,
  removeOwn,
  requireInputsSpared,
} from '../io/own-files.js';
import { resolveConfig } from '../run/resolve-config.js';
import { givenSettings } from '../train/options.js';
import { inputsOf } from '../train/output-folder.js';
import type { AblateOptions } from './options.js';
import { gridPoints } from './plan/arms.js';
import type { Plan } from './plan/plan.js';
import type { Stored } from './plan/resume.js';
import { testsOf } from './plan/tests.js';
import { removeCellLogs, SWEEP_REPORT_FILES } from './report/files.js';
import { readSweepRecord, SWEEP_FILES, sweepFile } from './sweep-folder.js';

const BEFORE_THE_RECORD = [WORKER_FILES.lock, SWEEP_FILES.record + PARTIAL_SUFFIX, ...LEDGER_FILES];

/** The sweep that `folder` holds, if it has a cell to keep. A folder that holds anything else is refused. */
export function findStored(folder: string, overwrite = false): Stored | undefined {
  if (!existsSync(folder)) return undefined;
  // One listing for both questions, as another worker may be writing the plan.
  const names = statSync(folder).isDirectory() ? readdirSync(folder) : undefined;
  if (!names?.includes(SWEEP_FILES.record)) {
    if (names?.every((name) => BEFORE_THE_RECORD.includes(name))) return undefined;
    throw new InputError(`${folder} exists and is not a sweep. Choose a new or empty folder for --out.`);
  }
  const record = readSweepRecord(folder);
  return overwrite || filesLike(sweepFile(folder, 'cells'), WORK_FILE).length === 0
    ? undefined
    : { folder, record };
}

export function anotherIsTraining(folder: string): InputError {
  return new InputError(
    `Another process is training in ${folder}. Stop it, or choose another --out. ` +
      'To divide one sweep, give every process the same command with --shard auto.',
  );
}

/** Planning takes a while, in which another machine may have run cells that this plan has not been checked against. */
export function requireStillStored(folder: string, stored: Stored | undefined): void {
  if (!isDeepStrictEqual(findStored(folder), stored)) throw anotherIsTraining(folder);
}

const { record: RECORD, rows: ROWS, lexicon: LEXICON, winner, parts } = SWEEP_FILES;
const PLAN_FILES = [RECORD, ROWS, LEXICON];
const WINNER_FILES = [
  winner,
  ...['train', 'validation', 'test', 'unlabelled'].map((part) => `${parts}/${part}.jsonl`),
];
/** Cells with their paused weights, placebos and baselines, and the drafts of any of them. */
const WORK_FILE = /^([\da-f]{12}-|rows\d+-)?(seed\d+-)?fold\d+\.(json|safetensors)(\.partial)?$/;
const WORK_FOLDERS = [SWEEP_FILES.cells, SWEEP_FILES.placebos, 'baselines'];

/** A sweep that is resumed writes all its files again too, but for its dictionary. */
export function requireSweepSparesInputs(folder: string, options: AblateOptions, stored?: Stored): void {
  const given = givenSettings(options);
  const configs = gridPoints(options.grid).map((point) =>
    resolveConfig(given, new Map(Object.entries(point))),
  );
  const inputs = [
    ...testsOf(options),
    ...[resolveConfig(given), ...configs].flatMap((config) => inputsOf(config, options)),
  ];
  const work = WORK_FOLDERS.flatMap((name) => filesLike(join(folder, name), WORK_FILE));
  const written = ownFiles(folder, [
    ...(stored ? [RECORD, ROWS] : PLAN_FILES),
    ...WINNER_FILES,
    ...SWEEP_REPORT_FILES,
  ]);
  requireInputsSpared(folder, [...written, ...work], inputs);
}

/** The record comes first and marks the folder as a sweep; the cells' folder comes last. */
export function writePlan({ folder, record, rows, folds, lexicon }: Plan, keepsCells: boolean): void {
  // Before anything goes, as a file of the user's may be in the way.
  claimFiles(folder, [...PLAN_FILES, ...WINNER_FILES]);
  // Cells go before the record is replaced, so that none can pass for one of the new sweep.
  if (!keepsCells) {
    for (const name of WORK_FOLDERS) removeLike(join(folder, name), WORK_FILE);
    removeOwn(folder, [...WINNER_FILES, ...SWEEP_REPORT_FILES]);
    removeCellLogs(folder);
    claimFiles(folder, WINNER_FILES);
  }
  writeAtomically(sweepFile(folder, 'record'), `${JSON.stringify(record, null, 2)}\n`);
  writeAtomically(sweepFile(folder, 'rows'), JSON.stringify({ rows, folds }));
  if (!keepsCells) writeAtomically(sweepFile(folder, 'lexicon'), `${JSON.stringify(lexicon, null, 2)}\n`);
  mkdirSync(sweepFile(folder, 'cells'), { recursive: true });
}
