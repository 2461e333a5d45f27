import { counted } from '../../base/counted.js';
import { groupBy } from '../../base/group-by.js';
import { CheckError, InputError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import type { CheckName } from '../behaviour.js';
import { shortfallOf } from '../evidence.js';
import type { Example } from '../../data/rows/example.js';
import {
  accuracyChange,
  type Change,
  conflictingRows,
  labelChanges,
  macroF1Change,
  type PairedRow,
} from './changes.js';

export interface ChangedRow extends PairedRow {
  /** As a person would look it up: "line 12". */
  place: string;
}

/** Its own figures are macro-F1 on all the rows. */
export interface ModelComparison extends Change {
  /** Each label's F1. */
  perClass: Record<string, Change>;
  /** Macro-F1, only with several files. */
  byFile?: Record<string, Change>;
  /** Macro-F1 on the texts whose entities have different labels. */
  conflicting: Change | null;
  /** Accuracy on the behaviour checks. Null if none applies. */
  behaviour: ({ all: Change } & Partial<Record<CheckName, Change>>) | null;
  /** Every row that the two answer differently, in input order. */
  changed: ChangedRow[];
  /** Rows of texts that either run saw, which two bundles cannot know, and rows that either model cannot score. */
  setAside: { seen: number | null; unusable: number };
}

/** The candidate fell further than `maxDrop`. */
export class DropError extends CheckError {
  constructor(
    message: string,
    readonly comparison: ModelComparison,
  ) {
    super(message);
  }
}

/** One file's share of a comparison. */
interface ComparedFile {
  name: string;
  rows: ChangedRow[];
  /** How many more rows the baseline can score and the candidate cannot. */
  lost: number;
}

export function comparisonOf(
  labels: string[],
  files: ComparedFile[],
  checks: (PairedRow & { check: CheckName })[],
): Omit<ModelComparison, 'setAside'> {
  const rows = files.flatMap((file) => file.rows);
  const conflicting = conflictingRows(rows);
  const byCheck = [...groupBy(checks, ({ check }) => check)];
  return {
    ...macroF1Change(labels, rows),
    perClass: labelChanges(labels, rows),
    ...(files.length > 1 && {
      byFile: Object.fromEntries(
        files.map((file) => [file.name, macroF1Change(labels, file.rows, files.length)]),
      ),
    }),
    conflicting: conflicting.length > 0 ? macroF1Change(labels, conflicting) : null,
    behaviour:
      checks.length === 0
        ? null
        : {
            all: accuracyChange(checks),
            ...Object.fromEntries(
              byCheck.map(([check, own]) => [check, accuracyChange(own, byCheck.length)]),
            ),
          },
    changed: rows.filter(({ baseline, candidate }) => baseline !== candidate),
  };
}

export function requireMaxDrop(maxDrop: number | undefined, { onEvent }: Observed): void {
  if (maxDrop !== undefined && !(maxDrop >= 0 && maxDrop <= 1))
    throw new InputError(`--max-drop is ${maxDrop}. Give a number from 0 to 1, such as 0.02 for two points.`);
  if (maxDrop === 1) notify(onEvent, '--max-drop 1 passes any model. One point of macro-F1 is 0.01');
}

/** A gate needs every label in all the rows, and in each file enough of the labels that it has. */
export function requireEvidence(labels: string[], files: Map<string, Example[]>): void {
  function judge(name: string, rows: Example[], needed: string[]): void {
    const shortfall = shortfallOf(needed, rows);
    if (!shortfall) return;
    throw new InputError(
      `${name}: a drop is judged on texts that neither model saw; ${shortfall}. Give more new texts, such as the test part of bert-dca data split.`,
    );
  }
  judge([...files.keys()].join(' + '), [...files.values()].flat(), labels);
  for (const [name, rows] of files)
    judge(
      name,
      rows,
      labels.filter((label) => rows.some((row) => row.label === label)),
    );
}

/** The rounding of a difference must not fail a drop of exactly `maxDrop`. */
const ROUNDING = 1e-12;

/** Each file is judged on its own too, as a gain in one can hide a loss in another. */
export function judgeDrop(comparison: ModelComparison, files: ComparedFile[], maxDrop: number): void {
  const scopes: [string, Change][] = [
    ...Object.entries(comparison.byFile ?? {}),
    [files.length > 1 ? 'all the files together' : files[0]!.name, comparison],
  ];
  const failures = [
    ...scopes
      .filter(([, { difference }]) => -difference > maxDrop + ROUNDING)
      .map(
        ([name, { baseline, candidate }]) =>
          `macro-F1 on ${name} falls from ${baseline.toFixed(4)} to ${candidate.toFixed(4)}`,
      ),
    ...files
      .filter(({ rows, lost }) => lost > maxDrop * (rows.length + lost))
      .map(({ name, lost }) => `it cannot score ${counted(lost, 'row')} of ${name} that the baseline can`),
  ];
  if (failures.length > 0)
    throw new DropError(
      `The candidate drops by more than --max-drop ${maxDrop}: ${failures.join('; ')}.`,
      comparison,
    );
}
