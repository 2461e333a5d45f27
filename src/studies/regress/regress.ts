import { InputError } from '../../errors.js';
import type { Table } from '../../report/tables.js';
import { type OutOptions, requireFolder, writeStudyReport } from '../output.js';
import { columnsNeeded, type Fit, fitFormula, fitSides, type ModelOptions } from './fit.js';
import { type Frame, type FrameOptions, readFrame } from './frame.js';
import type { Subsample } from './sample.js';
import { coefficientFigure, firstStageTable, regressionTable } from './tables.js';

export interface RegressOptions extends FrameOptions, Omit<ModelOptions, 'subsample'>, OutOptions {
  /** In fixest's syntax. Each formula, and each of its outcomes, is a column of the table. */
  formula: string | readonly string[];
  /** A moderator: each model is fitted on its low rows and on its high rows, and the difference is tested. */
  split?: string;
  quantiles?: Subsample['quantiles'];
}

/** Where there is one model, its fields stand at the top too. */
export interface RegressResult extends Partial<Fit> {
  models: Fit[];
  files: Frame['files'];
  /** The page that was written. */
  report?: string;
}

function droppedByModel(models: Fit[]): Table | undefined {
  const reasons = [...new Set(models.flatMap(({ dropped }) => Object.keys(dropped)))];
  if (reasons.length === 0) return undefined;
  return {
    name: 'dropped',
    caption: 'Rows left out',
    columns: [{ header: 'Reason', prose: true }, ...models.map((_, at) => ({ header: `(${at + 1})` }))],
    rows: reasons.map((reason) => [reason, ...models.map(({ dropped }) => dropped[reason] ?? 0)]),
  };
}

export function joinedTable(files: Frame['files']): Table {
  return {
    name: 'files',
    caption: 'Files joined',
    columns: [{ header: 'File' }, { header: 'Rows' }, { header: 'Unmatched' }],
    rows: files.map(({ file, rows, unmatched }) => [file, rows, unmatched]),
  };
}

export function regressionTables({ models, files }: RegressResult): Table[] {
  const tables = [regressionTable(models), firstStageTable(models), droppedByModel(models)];
  return [...tables, files.length > 1 ? joinedTable(files) : undefined].filter(
    (table) => table !== undefined,
  );
}

/** Linear models with fixed effects, lags, instruments and clustered errors. */
export async function studyRegress(options: RegressOptions): Promise<RegressResult> {
  const { split, quantiles, out } = options;
  const formulas = [options.formula].flat();
  if (formulas.length === 0) throw new InputError('give a formula, such as "y ~ x | firm + year".');
  if (quantiles && split === undefined) throw new InputError('--quantiles needs --split MODERATOR.');
  const sides = split === undefined ? undefined : { moderator: split, quantiles };
  const subsample = sides && ({ ...sides, side: 'low' } as const);
  const wanted = formulas.flatMap((formula) => columnsNeeded(formula, { ...options, subsample }));
  requireFolder(options, [options.data]);

  const frame = await readFrame(options, wanted);
  const models = formulas.flatMap((formula) =>
    sides ? fitSides(frame, formula, sides, options) : fitFormula(frame, formula, options),
  );
  const result: RegressResult = { ...(models.length === 1 && models[0]), models, files: frame.files };
  if (out === undefined) return result;

  const [estimates, ...others] = regressionTables(result);
  const sections = [
    { heading: 'Estimates', blocks: [estimates!, coefficientFigure(models)] },
    {
      heading: 'Models and data',
      blocks: [...models.map(({ formula }, at) => `(${at + 1}) ${formula}`), ...others],
    },
  ];
  const optional = { tables: ['first-stages', 'files'] };
  return {
    ...result,
    report: await writeStudyReport(out, { title: 'Regressions', sections }, optional, options),
  };
}
