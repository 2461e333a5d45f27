import { InputError } from '../errors.js';
import { groupBy } from '../base/group-by.js';
import { clusteredCovariance } from './covariance.js';
import { type Groups, groupSizes, groupsOf, isNested } from './groups.js';
import {
  coefficientsOf,
  type Design,
  influencesOf,
  type LinearFit,
  type NamedColumn,
  type Solution,
  solveLeastSquares,
} from './least-squares.js';
import { gather, norm } from './vectors.js';

/** Two in each half, the fewest that a fixed effect leaves anything of. */
export const FEWEST_PERIODS = 4;

export interface JackknifeFit extends LinearFit {
  jackknife: {
    /** The terms that one half of the panel cannot tell from the others. They are fitted, but have no estimate. */
    unidentified: string[];
  };
}

interface Half extends Solution {
  rows: Int32Array;
  firms: Groups;
}

/** Each firm's earlier rows, and its later ones. Of an odd number, the later have one more. */
function halvesOf(firms: Groups, periods: Float64Array): Int32Array[] {
  const isEarlier = new Uint8Array(periods.length);
  for (const rows of groupBy(periods.keys(), (row) => firms.codes[row]).values()) {
    rows.sort((a, b) => periods[a]! - periods[b]!);
    for (const row of rows.slice(0, rows.length >> 1)) isEarlier[row] = 1;
  }
  const rows = Int32Array.from(periods.keys());
  return [1, 0].map((side) => rows.filter((row) => isEarlier[row] === side));
}

function fitHalf(design: Design, whole: LinearFit, firms: Groups, rows: Int32Array, name: string): Half {
  const column = ({ name, values }: NamedColumn): NamedColumn => ({ name, values: gather(values, rows) });
  const columns = (all: NamedColumn[] = []): NamedColumn[] =>
    all.filter(({ name }) => !whole.collinear.includes(name)).map(column);
  const groups = ({ codes }: Groups): Groups => groupsOf(gather(codes, rows));
  try {
    const solution = solveLeastSquares(
      {
        outcome: column(design.outcome),
        regressors: columns(design.regressors),
        endogenous: columns(design.endogenous),
        instruments: columns(design.instruments),
        effects: design.effects!.map(groups),
      },
      { isPart: true },
    );
    return { ...solution, rows, firms: groups(firms) };
  } catch (error) {
    if (error instanceof InputError) error.message = `in the jackknife's ${name} half, ${error.message}`;
    throw error;
  }
}

/** The columns that were left out, and those that stood in for them, whose coefficients therefore mean something else. */
function confounded({ columns, leftOut, basis }: Solution): string[] {
  return leftOut.flatMap(({ name, values, negligible }) => {
    const loadings = basis.solve(basis.project(values).coordinates);
    const standIns = columns.filter((own, at) => Math.abs(loadings[at]!) * norm(own.values) > negligible);
    return [name, ...standIns.map((own) => own.name)];
  });
}

/** The bias is in proportion to this: 1/T for a firm of T rows, weighted by the T − 1 that its fixed effect leaves. */
function biasScale(firms: Groups): number {
  const kept = groupSizes(firms).reduce((total, size) => total + (size - 1) / size, 0);
  return kept / (firms.codes.length - firms.count);
}

/**
 * The half-panel jackknife (Chudik, Pesaran and Yang 2018), for regressors that react to earlier outcomes. `firms` is
 * one of the design's effects, and each firm has `FEWEST_PERIODS` rows or more. R² and the first stages are those of
 * the whole panel's plain fit.
 */
export function fitJackknife(
  design: Design,
  firms: Groups,
  periods: Float64Array,
): { fit: JackknifeFit; influences: Map<string, Float64Array> } {
  const { effects = [], errors } = design;
  if (!Array.isArray(errors) || !errors.some((clusters) => isNested(firms, clusters)))
    throw new InputError("the jackknife's errors need clusters that hold whole firms. Cluster by firm too.");
  const whole = solveLeastSquares(design);
  const halves = halvesOf(firms, periods).map((rows, at) =>
    fitHalf(design, whole.fit, firms, rows, at === 0 ? 'earlier' : 'later'),
  );
  const lost = new Set(halves.flatMap(confounded));
  const names = whole.columns.map(({ name }) => name);
  const unidentified = names.filter((name) => lost.has(name));
  if (unidentified.length === names.length)
    throw new InputError(
      `one half of the panel cannot tell ${names.join(', ')} apart, so the jackknife cannot.`,
    );

  // Where every firm has the same even number of rows, this is 1, and the estimate is 2b − (b₁ + b₂) / 2.
  const scale = biasScale(firms);
  const step = scale / ((biasScale(halves[0]!.firms) + biasScale(halves[1]!.firms)) / 2 - scale);
  const estimates = Float64Array.from(names, (name) => {
    const [own, earlier, later] = [whole, ...halves].map(
      ({ fit }) => fit.coefficients[name]?.estimate ?? NaN,
    );
    return own! + step * (own! - (earlier! + later!) / 2);
  });

  // Each fit has its own residuals. With the corrected estimate's in all three, as the source's large-T variance has
  // them, a 95% interval for the lagged outcome of a six-year panel covers in 88%.
  const influences = influencesOf(whole);
  for (const [name, own] of influences)
    influences.set(
      name,
      own.map((value) => (1 + step) * value),
    );
  for (const half of halves) {
    const { rows, fit } = half;
    // A half's coefficients use up a larger part of what its firm effects leave.
    const share = (step / 2) * Math.sqrt((rows.length - half.firms.count) / fit.df);
    for (const [name, values] of influencesOf(half)) {
      const own = influences.get(name)!;
      values.forEach((value, at) => (own[rows[at]!]! -= share * value));
    }
  }
  const ones = new Float64Array(periods.length).fill(1);
  const covariance = clusteredCovariance([...influences.values()], ones, effects, errors);
  const all = Object.entries(coefficientsOf(names, estimates, covariance));
  const coefficients = Object.fromEntries(all.filter(([name]) => !lost.has(name)));
  return { fit: { ...whole.fit, coefficients, jackknife: { unidentified } }, influences };
}
