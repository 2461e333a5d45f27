import { counted } from '../../../base/counted.js';
import type { Target } from '../../../data/batch/targets.js';
import { type Dataset, isUnnamed, type RowNote } from '../../../data/rows/example.js';
import { firstPlaces } from '../../../data/rows/notes.js';
import type { SeenTexts } from '../../../run/folder.js';
import { type Datasets, partition, sharedRows } from '../holdout.js';
import { type Finding, labelCounts } from './findings.js';
import { checkRows, type RowReport } from './rows.js';
import { checkTokens, type Reader, type TokenCheck, type TokenReport } from './tokens.js';

export interface FileReport extends RowReport {
  file: string;
  /** Rows that reading or tokenising found unusable. */
  setAside: number;
  mended: number;
  /** Rows whose text does not name their entity. */
  unnamed: number;
  /** Null without a tokenizer. */
  tokens: TokenReport | null;
}

type BySide<Value> = Record<'training' | 'validation', Value>;

export interface Inspection {
  files: { train: FileReport; validation?: FileReport };
  /** Empty without a tokenizer. */
  targets: BySide<Target[]>;
  /** Rows by label. */
  split: BySide<Record<string, number>>;
  /** Rows of the validation file that cannot validate. */
  shared: RowNote[];
  findings: Finding[];
  warnings: string[];
  /** Why no model should be trained on this data. */
  refusals: string[];
}

interface FileCheck {
  report: FileReport;
  findings: Finding[];
  tokens?: TokenCheck;
}

/** Below this share of texts with a dictionary word, the dictionary is likely for another language or field. */
const LEAST_COVERAGE = 0.05;

const asFindings = (kind: Finding['kind'], file: string, notes: RowNote[]): Finding[] =>
  notes.map(({ place, cause }) => ({ kind, file, place, cause }));

async function checkFile(dataset: Dataset, labels: string[], reader?: Reader): Promise<FileCheck> {
  const { file, unusable, repaired } = dataset;
  const rows = checkRows(dataset, labels);
  const tokens = reader && (await checkTokens(dataset, reader));
  const usable = tokens?.targets.map(({ example }) => example) ?? dataset.examples;
  return {
    report: {
      file,
      ...rows.report,
      entities: usable.length,
      labels: labelCounts(usable, labels),
      setAside: unusable.length,
      mended: repaired.length,
      unnamed: usable.filter(isUnnamed).length,
      tokens: tokens?.report ?? null,
    },
    findings: [
      ...asFindings('set aside', file, unusable),
      ...asFindings('mended', file, repaired),
      ...rows.findings,
      ...(tokens?.findings ?? []),
    ],
    tokens,
  };
}

function fileWarnings({ report: { file }, findings, tokens }: FileCheck): string[] {
  const kept = (kind: Finding['kind'], noun: string, why: string): string[] => {
    const found = findings.filter((finding) => finding.kind === kind);
    return found.length === 0
      ? []
      : [`${file}: kept ${counted(found.length, noun)} ${why} (${firstPlaces(found)})`];
  };
  return [
    ...kept('conflict', 'row', 'whose text and target have another label in an earlier row'),
    ...(tokens?.refusal ? [] : kept('unreadable', 'text', 'that the encoder can hardly read')),
  ];
}

function splitWarnings({ training, validation }: Inspection['split']): string[] {
  const missing = (counts: Record<string, number>): string[] =>
    Object.keys(counts).filter((label) => counts[label] === 0);
  const warnings = missing(training).map(
    (label) => `No training row is ${label}, so this data cannot teach that label`,
  );
  if (Object.values(validation).every((count) => count === 0))
    return [...warnings, 'With no validation texts, the last weights count as the best'];
  return [
    ...warnings,
    ...missing(validation).map(
      (label) => `No validation row is ${label}, so the validation scores do not test that label`,
    ),
  ];
}

function dictionaryWarnings({ preprocessor: { matcher } }: Reader, { coverage }: TokenReport): string[] {
  const { dropped } = matcher;
  const entries = counted(dropped.length, 'dictionary entry', 'dictionary entries');
  return [
    ...(dropped.length > 0
      ? [`Dropped ${entries} that the encoder cannot read, such as "${dropped[0]}"`]
      : []),
    ...(coverage < LEAST_COVERAGE
      ? ['Hardly any text has a dictionary word. Give a dictionary for these texts with --lexicon']
      : []),
  ];
}

/** The checks that `train` and `data check` share. Each text is tokenised once, for them and for training. */
export async function inspect(
  datasets: Datasets,
  seen: SeenTexts,
  labels: string[],
  reader?: Reader,
): Promise<Inspection> {
  const train = await checkFile(datasets.train, labels, reader);
  const validation = datasets.validation && (await checkFile(datasets.validation, labels, reader));
  // A teacher's student needs no labelled rows.
  const hasLabels = datasets.train.examples.length > 0 || !datasets.unlabelled;
  const checks = [hasLabels ? [train] : [], validation ?? []].flat();

  const examples = partition(datasets, seen);
  const targetsOf = ({ tokens }: FileCheck, side: Dataset['examples']): Target[] => {
    const wanted = new Set(side);
    return tokens?.targets.filter(({ example }) => wanted.has(example)) ?? [];
  };
  const targets = {
    training: targetsOf(train, examples.training),
    validation: targetsOf(validation ?? train, examples.validation),
  };
  const countsOf = (side: keyof typeof targets): Record<string, number> =>
    labelCounts(reader ? targets[side].map(({ example }) => example) : examples[side], labels);
  const split = { training: countsOf('training'), validation: countsOf('validation') };
  const shared = sharedRows(datasets, seen);

  const refusals = checks.flatMap(({ tokens }) => tokens?.refusal ?? []);
  if (reader && hasLabels && refusals.length === 0 && targets.training.length === 0)
    refusals.push(
      `${train.report.file}: no usable row is left to train on. Add rows, or lower data.validationShare.`,
    );
  return {
    files: { train: train.report, validation: validation?.report },
    targets,
    split,
    shared,
    findings: [
      ...checks.flatMap(({ findings }) => findings),
      ...asFindings('shared', (validation ?? train).report.file, shared),
    ],
    warnings: [
      ...checks.flatMap(fileWarnings),
      ...splitWarnings(hasLabels ? split : { ...split, training: {} }),
      ...(reader && hasLabels && refusals.length === 0
        ? dictionaryWarnings(reader, train.report.tokens!)
        : []),
    ],
    refusals,
  };
}
