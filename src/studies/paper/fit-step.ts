import { InputError } from '../../errors.js';
import { withoutFolders } from '../../report/local-paths.js';
import { FEWEST_PERIODS } from '../../stats/jackknife.js';
import { type Fit, fitFormula, fitSides } from '../regress/fit.js';
import type { Frame } from '../regress/frame.js';
import { modelOptionsOf, type PaperDesign } from './design.js';
import { paperLabels } from './labels.js';
import type { PaperTable } from './results.js';
import type { PaperStep } from './sequence.js';

/** Without the formula, as the table's caption says which models these are. */
function causeOf({ message }: InputError, isJackknife: boolean): string {
  const cause = withoutFolders(message).replace(/^in ".*?"(, for (low|high) .*?)?: /, '');
  return isJackknife && cause.startsWith('no rows are left')
    ? `in one of its samples, every firm has under ${FEWEST_PERIODS} periods that the jackknife can use.`
    : cause;
}

/** Only the first table's plain fit is essential. Another that the data is too thin for does not cost the rest. */
export function fitStep(
  { formulas, lacks, ...step }: PaperStep,
  frame: Frame,
  design: PaperDesign,
  isEssential: boolean,
): PaperTable {
  const table: PaperTable = { ...step, models: [], uncorrected: [] };
  if (lacks) return { ...table, skipped: `the data lacks ${lacks}.` };
  const { moderator, period } = step;
  const labels = { period: period === 'year' ? 'Year' : 'Quarter', ...paperLabels(design) };
  function fitAll(jackknife: boolean): Fit[] {
    const options = { ...modelOptionsOf(design), labels, ...(jackknife && { jackknife, vcov: undefined }) };
    return formulas.flatMap((formula) =>
      moderator ? fitSides(frame, formula, { moderator }, options) : fitFormula(frame, formula, options),
    );
  }
  try {
    table.uncorrected = fitAll(false);
    table.models = fitAll(true);
  } catch (error) {
    if (!(error instanceof InputError) || (isEssential && table.uncorrected.length === 0)) throw error;
    table.skipped = causeOf(error, table.uncorrected.length > 0);
  }
  return table;
}
