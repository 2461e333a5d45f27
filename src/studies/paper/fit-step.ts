import { InputError } from '../../errors.js';
import { withoutFolders } from '../../report/local-paths.js';
import { type Fit, fitFormula } from '../regress/fit.js';
import type { Frame } from '../regress/frame.js';
import { modelOptionsOf, type PaperDesign } from './design.js';
import type { PaperTable } from './results.js';
import type { PaperStep } from './sequence.js';

/** Only the first table's plain fit is essential. Another that the data is too thin for does not cost the rest. */
export function fitStep(
  { models, lacks, ...step }: PaperStep,
  frame: Frame,
  design: PaperDesign,
  isEssential: boolean,
): PaperTable {
  const table: PaperTable = { ...step, models: [], uncorrected: [] };
  if (lacks) return { ...table, skipped: `the data lacks ${lacks}.` };
  const fitAll = (jackknife: boolean): Fit[] =>
    models.flatMap(({ formula, subsample }) =>
      fitFormula(frame, formula, {
        ...modelOptionsOf(design),
        subsample,
        ...(jackknife && { jackknife, vcov: undefined }),
      }),
    );
  try {
    table.uncorrected = fitAll(false);
    table.models = fitAll(true);
  } catch (error) {
    if (!(error instanceof InputError) || (isEssential && table.uncorrected.length === 0)) throw error;
    table.skipped = withoutFolders(error.message);
  }
  return table;
}
