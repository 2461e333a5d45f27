import { groupBy } from '../../base/group-by.js';
import { seededRandom, shuffled } from '../../base/random.js';
import { InputError } from '../../errors.js';
import { absorber } from '../../stats/absorb.js';
import { Basis } from '../../stats/basis.js';
import { type Groups, isNested } from '../../stats/groups.js';
import type { Design, NamedColumn } from '../../stats/least-squares.js';
import { bestBy } from '../../stats/summary.js';
import { dot, norm } from '../../stats/vectors.js';
import { type LassoFit, lassoOn } from './numerics/lasso.js';

export const FOLDS = 10;
/** As a share of a column's length: less is rounding error. */
const NEGLIGIBLE = 1e-9;

/** What stays the same whichever shares are tried. */
export interface Setting {
  /** A column's residuals on the controls and fixed effects. A LASSO on those leaves them unpenalised. */
  partial: (column: Float64Array) => Float64Array;
  /** Partialled. */
  outcome: Float64Array;
  folds: number[][];
}

/**
 * A firm's rows in one fold give away those in another: under a fixed effect its residuals add up to zero, and
 * without one its wording gives away its usual outcome, which passes for an effect of the contexts. So this is the
 * finest of the fixed effects and clusters that can fill the folds, or else a cluster that holds its groups whole.
 * Without clusters, the documents' own firms count as one.
 */
function keptWhole({ effects = [], errors }: Design, firms?: Groups): Groups | undefined {
  const clusters = Array.isArray(errors) ? errors : firms && firms.count < firms.codes.length ? [firms] : [];
  const [finest, ...coarser] = [...effects, ...clusters]
    .filter(({ count }) => count >= FOLDS)
    .sort((a, b) => b.count - a.count);
  return coarser.find((groups) => clusters.includes(groups) && isNested(finest!, groups)) ?? finest;
}

function foldsOf(design: Design, seed: number, firms?: Groups): number[][] {
  const whole = keptWhole(design, firms);
  const groups = groupBy(design.outcome.values.keys(), (row) => whole?.codes[row] ?? row);
  const folds = Array.from({ length: FOLDS }, (): number[] => []);
  for (const rows of shuffled([...groups.values()], seededRandom(seed, 'folds'))) {
    const smallest = bestBy(folds, ({ length }) => -length)!;
    for (const row of rows) smallest.push(row);
  }
  return folds;
}

export function settingOf(design: Design, seed: number, firms?: Groups): Setting {
  const { length } = design.outcome.values;
  if (length < 2 * FOLDS) {
    throw new InputError(
      `${length} documents have an outcome, but ${FOLDS}-fold cross-validation needs ${2 * FOLDS} or more.`,
    );
  }
  const absorb = absorber(design.effects ?? []);
  const controls = new Basis();
  for (const column of [new Float64Array(length).fill(1), ...design.regressors.map(({ values }) => values)])
    controls.add(absorb(column), NEGLIGIBLE * norm(column));
  function partial(column: Float64Array): Float64Array {
    const { residuals } = controls.project(absorb(column));
    return norm(residuals) > NEGLIGIBLE * norm(column) ? residuals : residuals.fill(0);
  }
  return { partial, outcome: partial(design.outcome.values), folds: foldsOf(design, seed, firms) };
}

export interface SelectedShares extends Pick<LassoFit, 'penalty'> {
  /** Those that are not zero, in the shares' own units. */
  coefficients: Record<string, number>;
  selected: NamedColumn[];
  /** The part of the partialled outcome's variance that it explains in rows that it was not fitted on. */
  heldOutR2: number;
  /** The other shares that a LASSO of any selected one picks. */
  confounders: () => NamedColumn[];
}

/** The LASSO of the outcome on the shares, each partialled and scaled to a standard deviation of 1. */
export function selectShares({ partial, outcome, folds }: Setting, shares: NamedColumn[]): SelectedShares {
  const scales: number[] = [];
  const columns = shares.map(({ values }, at) => {
    const residuals = partial(values);
    const scale = (scales[at] = norm(residuals) / Math.sqrt(residuals.length) || 1);
    return residuals.map((value) => value / scale);
  });
  const all = [...columns.keys()];
  const lasso = lassoOn([...columns, outcome], folds);
  const { coefficients, penalty, path } = lasso(columns.length, all);
  const chosen = all.filter((at) => coefficients[at] !== 0);
  const leastError = Math.min(...path.map(({ error }) => error));

  function confounders(): NamedColumn[] {
    const picked = new Set(chosen);
    for (const share of chosen) {
      const others = all.filter((at) => at !== share);
      if (picked.size < all.length)
        lasso(share, others).coefficients.forEach((value, at) => value !== 0 && picked.add(others[at]!));
    }
    return shares.filter((_, at) => picked.has(at) && coefficients[at] === 0);
  }

  return {
    penalty,
    coefficients: Object.fromEntries(chosen.map((at) => [shares[at]!.name, coefficients[at]! / scales[at]!])),
    selected: chosen.map((at) => shares[at]!),
    heldOutR2: 1 - (leastError * outcome.length) / dot(outcome, outcome),
    confounders,
  };
}
