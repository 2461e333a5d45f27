import { basename } from 'node:path';
import { type Preprocessor, type Target, toTargets } from '../data/batch/targets.js';
import type { Dataset, Example } from '../data/rows/example.js';
import { reportNotes } from '../data/rows/notes.js';
import { type Reading, readingOf } from '../data/rows/reading-settings.js';
import { knownBy } from '../data/text/same-text.js';
import { CheckError, InputError } from '../errors.js';
import { type Answers, answersOf } from '../evaluate/compare/baseline.js';
import { emptyConfusion, labelMetrics, type Metrics } from '../evaluate/metrics.js';
import { readValidationOutcomes, readValidationRows } from '../evaluate/run-lines.js';
import { notify, type Watched } from '../events.js';
import { type Engine, likeliest } from '../infer/engines/engine.js';
import type { Model } from '../infer/model.js';
import type { Run } from '../run/folder.js';
import type { Manifest } from '../run/manifest.js';
import { type Data, readDataFor, type SeveralData, usableTargets } from '../run/reading.js';
import { type Certainty, certaintyOf, MAX_INT8_FALL, shortfallOf } from '../evaluate/evidence.js';

export interface GateOptions extends Omit<Reading, 'wholeText'>, Watched {
  /** Labelled rows to score the exported graph on. */
  data?: SeveralData;
  /** The least macro-F1 on `data` that passes. */
  minF1?: number;
  /** The model in use. The graph's macro-F1 on `data` may fall below its by `maxDrop` at most. */
  baseline?: string | Model;
  /** On all the rows, and on each file. 0.01 by default. */
  maxDrop?: number;
  /** Labelled rows that judge int8, in place of the run's own validation rows. */
  validation?: Data;
}

export interface GateRows {
  dataset: Dataset;
  targets: Target[];
  /** Whether they are the texts that chose the checkpoint. */
  isValidation: boolean;
}

/** The rows whose texts the run did not train on; and with `unseen`, did not validate on either, if there are any. */
async function untrainedRows(
  run: Run,
  preprocessor: Preprocessor,
  data: SeveralData,
  unseen: boolean,
  options: GateOptions,
): Promise<GateRows> {
  const { onEvent } = options;
  const dataset = await readDataFor(run.record, data, { ...readingOf(options), labelled: true, onEvent });
  const isTrained = knownBy(run.seen.trained);
  const isValidated = knownBy([...run.seen.validation, ...run.seen.earlierValidation]);
  const untrained: Dataset['examples'] = [];
  const fresh: Dataset['examples'] = [];
  for (const example of dataset.examples) {
    if (isTrained(example.text)) continue;
    untrained.push(example);
    if (!isValidated(example.text)) fresh.push(example);
  }
  const isValidation = fresh.length === 0;
  const kept = unseen && !isValidation ? fresh : untrained;
  const noted = { ...dataset, unusable: [...dataset.unusable] };
  const targets = await usableTargets(noted, preprocessor, kept);
  reportNotes(noted, options);
  if (targets.length === 0) {
    const cause = kept.length > 0 ? 'no new row can be scored' : 'the run trained on its texts';
    throw new InputError(`${dataset.file}: nothing is left to score, as ${cause}. Give other texts.`);
  }
  const setAside = dataset.examples.length - kept.length;
  if (setAside > 0)
    notify(onEvent, `${dataset.file}: set aside ${setAside} rows whose texts the run has seen`);
  return { dataset, targets, isValidation };
}

export async function gateRows(
  run: Run,
  preprocessor: Preprocessor,
  options: GateOptions,
): Promise<GateRows | undefined> {
  const { data, minF1 } = options;
  if (minF1 !== undefined && !(minF1 >= 0 && minF1 <= 1))
    throw new InputError(`--min-f1 is ${minF1}. Give a number from 0 to 1, such as 0.85.`);
  if (minF1 !== undefined && data === undefined)
    throw new InputError('--min-f1 needs labelled rows to score. Name them with --data.');
  if (data === undefined) return undefined;
  const gate = await untrainedRows(run, preprocessor, data, true, options);
  const { dataset, targets, isValidation } = gate;
  if (minF1 === undefined) {
    const message = `${dataset.file}: these texts chose the checkpoint, so their score flatters it a little`;
    if (isValidation) notify(options.onEvent, message);
    return gate;
  }
  const shortfall = shortfallOf(run.record.labels, isValidation ? [] : examplesOf(targets));
  if (!shortfall) return gate;
  throw new InputError(
    `${dataset.file}: --min-f1 is judged on texts that the run neither trained nor validated on; ${shortfall}. ` +
      'Give more new texts, such as the test part of bert-dca data split.',
  );
}

const examplesOf = (targets: Target[]): Example[] => targets.map(({ example }) => example);

/** The checkpoint's score during training, with its interval if the run keeps the rows behind it. */
export function withCertainty(run: Run, validation: Manifest['metrics']['validation']): typeof validation {
  const { labels } = run.record;
  const rows = validation ? readValidationOutcomes(run) : [];
  if (rows.length !== validation?.count) return validation;
  const predicted = rows.map(({ probabilities }) => likeliest(probabilities));
  return { ...validation, ...certaintyOf(labels, rows, predicted) };
}

/** What judges int8: the rows given for it, or else the run's own validation rows and, if those are too few, the gate's. */
export async function int8Targets(
  run: Run,
  preprocessor: Preprocessor,
  gate: GateRows | undefined,
  options: GateOptions,
): Promise<Target[]> {
  const { validation } = options;
  const lacking = (targets: Target[]): string | undefined =>
    shortfallOf(run.record.labels, examplesOf(targets));
  let targets: Target[] =
    validation === undefined
      ? await toTargets(readValidationRows(run.folder), preprocessor)
      : (await untrainedRows(run, preprocessor, validation, false, options)).targets;
  if (validation === undefined && gate && lacking(targets))
    targets = gate.isValidation && targets.length > 0 ? targets : [...targets, ...gate.targets];
  const shortfall = lacking(targets);
  if (!shortfall) return targets;
  const cause =
    targets.length === 0
      ? `${run.folder} keeps no validation rows, and int8 must be checked on some`
      : `int8 must be checked on validation rows; ${shortfall}`;
  throw new InputError(`${cause}. Name a labelled file with --validation.`);
}

function scoreOf(
  labels: string[],
  answers: Answers,
): Pick<Metrics, 'count' | 'accuracy' | 'macroF1'> & Certainty {
  const [rows, predicted] = [
    [...answers.keys()],
    [...answers.values()].map((label) => labels.indexOf(label)),
  ];
  const confusion = emptyConfusion(labels);
  rows.forEach(({ label }, row) => confusion[labels.indexOf(label!)]![predicted[row]!]!++);
  const { count, accuracy, macroF1 } = labelMetrics(labels, confusion);
  return { count, accuracy, macroF1, ...certaintyOf(labels, rows, predicted) };
}

export async function judgeInt8(
  engines: Record<'fp32' | 'int8', Engine>,
  labels: string[],
  targets: Target[],
  options: GateOptions,
): Promise<Manifest['metrics']['int8']> {
  const before = scoreOf(labels, await answersOf(engines.fp32, labels, targets, 'Validating fp32', options));
  const { count, macroF1, interval } = scoreOf(
    labels,
    await answersOf(engines.int8, labels, targets, 'Validating int8', options),
  );
  if (!(before.macroF1 - macroF1 < MAX_INT8_FALL)) {
    throw new CheckError(
      `int8 lowers macro-F1 on ${count} validation rows from ${before.macroF1.toFixed(4)} to ${macroF1.toFixed(4)}, ` +
        `and the fall must be under ${MAX_INT8_FALL}. No bundle was written. Export without --quantize.`,
    );
  }
  return { count, fp32MacroF1: before.macroF1, macroF1, interval };
}

export function judgeGate(
  labels: string[],
  answers: Answers,
  { dataset, isValidation }: GateRows,
  { minF1 }: GateOptions,
): Manifest['metrics']['data'] {
  const scored = scoreOf(labels, answers);
  const { count, macroF1 } = scored;
  if (minF1 !== undefined && macroF1 < minF1) {
    throw new CheckError(
      `Macro-F1 is ${macroF1.toFixed(4)} on ${count} rows of ${dataset.file}, which is under --min-f1 ${minF1}. No bundle was written.`,
    );
  }
  return {
    name: basename(dataset.file),
    sha256: dataset.sha256,
    isValidation,
    ...scored,
    minF1,
  };
}
