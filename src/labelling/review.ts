import type { RuntimeOptions } from '../backend/runtime.js';
import type { Row } from '../data/rows/example.js';
import { recordTerms } from '../data/rows/public-sets.js';
import { rowWriter } from '../data/rows/canonical.js';
import { cannotWrite, InputError } from '../errors.js';
import { likeliest } from '../infer/engines/engine.js';
import { jsonLines } from '../io/json-lines.js';
import { requireWritable, writeOutFile } from '../io/out-file.js';
import { clearOf } from '../io/table/entry.js';
import { csvLines } from '../io/table/write.js';
import { loadLosses, requireLoaded, withLosses } from '../losses/load-own.js';
import { resolveConfig } from '../run/resolve-config.js';
import { givenSettings, type TrainOptions } from '../train/options.js';
import { inputsOf } from '../train/output-folder.js';
import { readInputs } from '../train/prepare/prepare.js';
import { outOfFold } from './out-of-fold.js';

export interface ReviewOptions
  extends
    RuntimeOptions,
    Pick<
      TrainOptions,
      'config' | 'data' | 'encoder' | 'lexicon' | 'aliases' | 'loss' | 'set' | 'init' | 'onEvent'
    > {
  /** How many models to train, each without one part of the texts; 5 by default. */
  folds?: number;
  /** A file for the ranked rows: CSV or TSV by its ending, and otherwise JSON Lines. */
  out?: string;
  /** Replace that file. */
  overwrite?: boolean;
  /** Aborting rejects the call. Nothing is saved. */
  signal?: AbortSignal;
}

/** It has the data's other columns too. */
export interface ReviewedRow extends Row {
  label: string;
  /** The probability of `label`, by which the rows are ranked. */
  labelProbability: number;
  /** The likeliest label. */
  suggestion: string;
  probabilities: Record<string, number>;
  /** Where it is in the data, as in "line 12". */
  place: string;
}

export interface Review {
  /** The likeliest wrong label first. */
  rows: ReviewedRow[];
  /** How many of them have a suggestion other than their label. */
  disputed: number;
}

const DEFAULT_FOLDS = 5;
const RESULT_FIELDS = ['labelProbability', 'suggestion', 'probabilities', 'place'];

function contentOf(rows: ReviewedRow[], out: string): Iterable<string> {
  if (!/\.[ct]sv$/i.test(out)) return jsonLines(rows);
  const flat = rows.map((row) => ({ ...row, probabilities: undefined }));
  return csvLines(flat, { delimiter: /tsv$/i.test(out) ? '\t' : ',' });
}

/** Ranks labelled rows by how little a model that was trained on the other texts believes their labels. */
export async function reviewData(options: ReviewOptions): Promise<Review> {
  const { folds = DEFAULT_FOLDS, out, overwrite } = options;
  if (!Number.isInteger(folds) || folds < 2) throw new InputError('--folds must be a whole number from 2.');
  // The folds validate each other.
  const losses = await loadLosses(options.loss);
  const given = withLosses(givenSettings(options), losses).set('data.validation', undefined);
  if (out !== undefined) {
    if (/\.(xlsx?|parquet)$/i.test(out)) throw cannotWrite(out, 'only JSON Lines, CSV and TSV are written');
    requireWritable(out, { inputs: [inputsOf(resolveConfig(given), options), options.loss], overwrite });
  }
  const inputs = await readInputs(given, options);
  if (inputs.teacher ?? inputs.datasets.unlabelled)
    throw new InputError(
      'A review trains on labelled rows alone. Leave out data.unlabelled and teacher.model.',
    );
  requireLoaded(inputs.config, losses);
  const { labels } = inputs.task;
  const toRow = rowWriter(inputs.datasets.train);
  const rows = (await outOfFold(inputs, losses, folds, options))
    .map(({ example, probabilities }): ReviewedRow => ({
      ...(clearOf(RESULT_FIELDS, { ...toRow(example) }) as unknown as Row),
      // Or the columns below would be taken for a misnamed entity's.
      ...(example.entity === undefined && { wholeText: true }),
      label: example.label!,
      labelProbability: probabilities[labels.indexOf(example.label!)]!,
      suggestion: labels[likeliest(probabilities)]!,
      probabilities: Object.fromEntries(labels.map((label, at) => [label, probabilities[at]!])),
      place: example.place,
    }))
    .sort((a, b) => a.labelProbability - b.labelProbability);
  if (out !== undefined) {
    writeOutFile(out, contentOf(rows, out));
    await recordTerms([out], inputs.datasets.train.terms).catch((error: unknown) => {
      throw cannotWrite(out, error);
    });
  }
  return { rows, disputed: rows.filter(({ label, suggestion }) => label !== suggestion).length };
}
