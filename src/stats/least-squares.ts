import tQuantile from '@stdlib/stats-base-dists-t-quantile';
import { counted } from '../base/counted.js';
import { InputError } from '../errors.js';
import { absorber } from './absorb.js';
import { Basis } from './basis.js';
import { type Covariance, covarianceOf, effectParameters, type StandardErrors } from './covariance.js';
import { tPValue } from './distributions.js';
import type { Groups } from './groups.js';
import { craggDonald, sarganTest, type Strength, strengthOf, type Test, waldTest } from './instruments.js';
import { mean } from './summary.js';
import { addScaled, dot, norm, product } from './vectors.js';

export const INTERCEPT = '(Intercept)';

export interface NamedColumn {
  name: string;
  values: Float64Array;
}

/** Every column has the same rows, with no missing value. */
export interface Design {
  outcome: NamedColumn;
  regressors: NamedColumn[];
  /** True by default. Fixed effects absorb it. */
  intercept?: boolean;
  effects?: Groups[];
  /** With these, the fit is by two-stage least squares. */
  endogenous?: NamedColumn[];
  instruments?: NamedColumn[];
  errors?: StandardErrors;
}

/** All but the estimate are NaN where two-way clustering gives a negative variance. */
export interface Coefficient {
  estimate: number;
  se: number;
  t: number;
  p: number;
  /** The 95% interval. */
  low: number;
  high: number;
}

export interface RegressionStage {
  outcome: string;
  coefficients: Record<string, Coefficient>;
  /** Of the t tests. */
  df: number;
  r2: number;
  adjustedR2: number;
  /** Null without fixed effects. */
  withinR2: number | null;
}

export interface LinearFit extends RegressionStage {
  /** The columns that were left out, as the fixed effects and the columns before them explain them. */
  collinear: string[];
  iv?: {
    instruments: string[];
    /** Each with the F test of the instruments, by the model's kind of errors. */
    firstStages: (RegressionStage & { f: Test | null })[];
    craggDonald: number;
    strength: Strength;
    /** Null when there are no more instruments than endogenous regressors. */
    sargan: Test | null;
  };
}

/** A column less the fixed effects. */
interface Absorbed extends NamedColumn {
  /** Its length about its mean, before absorbing. */
  spread: number;
  /** A part of it that is no longer than this is rounding error. */
  negligible: number;
}

/** A fit with its working, all less the fixed effects, for an estimator that builds on it. */
export interface Solution {
  fit: LinearFit;
  residuals: Float64Array;
  /** One for each coefficient, and the regressors that were collinear. */
  columns: Absorbed[];
  leftOut: Absorbed[];
  /** It spans the columns, or for those that are endogenous, their first stages' fitted values. */
  basis: Basis;
}

interface Solved {
  summary: RegressionStage;
  estimates: Float64Array;
  residuals: Float64Array;
  covariance: Covariance;
}

function spreadOf(values: Float64Array): number {
  const centre = mean(values);
  let total = 0;
  for (let row = 0; row < values.length; row++) total += (values[row]! - centre) ** 2;
  return Math.sqrt(total);
}

const namesOf = (columns: NamedColumn[]): string[] => columns.map(({ name }) => name);

export function coefficientsOf(
  names: string[],
  estimates: Float64Array,
  { matrix, df }: Covariance,
): RegressionStage['coefficients'] {
  const reach = tQuantile(0.975, df);
  const entries = names.map((name, at): [string, Coefficient] => {
    const [estimate, se] = [estimates[at]!, Math.sqrt(matrix[at]![at]!)];
    const t = estimate / se;
    return [
      name,
      { estimate, se, t, p: tPValue(t, df), low: estimate - reach * se, high: estimate + reach * se },
    ];
  });
  return Object.fromEntries(entries);
}

/** For each coefficient, what each row's residual adds to it. */
export function influencesOf({ columns, basis, residuals }: Solution): Map<string, Float64Array> {
  const weights = columns.map(() => new Float64Array(residuals.length));
  basis.vectors.forEach((vector, at) =>
    basis
      .solve(new Float64Array(basis.size).fill(1, at, at + 1))
      .forEach((factor, term) => addScaled(weights[term]!, factor, vector)),
  );
  return new Map(columns.map(({ name }, at) => [name, product(weights[at]!, residuals)]));
}

/** Ordinary or two-stage least squares with any number of fixed effects. Singletons are the caller's to remove. */
export const fitLeastSquares = (design: Design): LinearFit => solveLeastSquares(design).fit;

/** In a part of a sample the outcome need not vary. */
export function solveLeastSquares(design: Design, { isPart = false } = {}): Solution {
  const { effects = [], intercept = true, errors = 'iid' } = design;
  const rows = design.outcome.values.length;
  const absorb = absorber(effects);
  const within = effects.length > 0 ? ' within the fixed effects' : '';
  const residualDf = (columns: number): number => rows - columns - effectParameters(effects);

  function absorbed({ name, values: raw }: NamedColumn): Absorbed {
    const [values, spread] = [absorb(raw), spreadOf(raw)];
    if (!Number.isFinite(spread)) throw new InputError(`${name} has values too large to square. Rescale it.`);
    // Shares of the column's own size, so that no choice of units makes a column look collinear.
    return {
      name,
      values,
      spread,
      negligible: Math.max(1e-7 * spreadOf(values), 1e-10 * spread, 1e-13 * norm(raw)),
    };
  }

  function requireRows(columns: number): void {
    if (residualDf(columns) > 0) return;
    const parameters = counted(columns + effectParameters(effects), 'parameter');
    throw new InputError(
      `too few rows: ${rows} for ${parameters}. Use more data, or fewer terms or fixed effects.`,
    );
  }

  const exogenousBasis = new Basis();
  const collinear: string[] = [];
  const leftOut: Absorbed[] = [];
  function extend(basis: Basis, columns: NamedColumn[]): Absorbed[] {
    return columns.map(absorbed).filter((column) => {
      const isNew = basis.add(column.values, column.negligible);
      if (!isNew) collinear.push(column.name);
      if (!isNew && basis === exogenousBasis) leftOut.push(column);
      return isNew;
    });
  }

  /** `basis` spans the `columns`, or for those that are endogenous, their first stages' fitted values. */
  function stage(outcome: Absorbed, columns: Absorbed[], basis: Basis): Solved {
    requireRows(columns.length);
    const estimates = basis.solve(basis.project(outcome.values).coordinates);
    const residuals = outcome.values.slice();
    columns.forEach(({ values }, at) => addScaled(residuals, -estimates[at]!, values));
    const covariance = covarianceOf(basis, residuals, effects, errors);
    const unexplained = dot(residuals, residuals) / outcome.spread ** 2;
    const summary: RegressionStage = {
      outcome: outcome.name,
      coefficients: coefficientsOf(namesOf(columns), estimates, covariance),
      df: covariance.df,
      r2: 1 - unexplained,
      adjustedR2:
        1 - (unexplained * (rows - Number(intercept || effects.length > 0))) / residualDf(columns.length),
      withinR2: within ? 1 - (norm(residuals) / norm(outcome.values)) ** 2 : null,
    };
    return { summary, estimates, residuals, covariance };
  }

  requireRows(1);
  const outcome = absorbed(design.outcome);
  if (!isPart && spreadOf(outcome.values) <= outcome.negligible)
    throw new InputError(`${outcome.name} does not vary${within}, so there is nothing to explain.`);
  const constant = intercept && !within ? [{ name: INTERCEPT, values: new Float64Array(rows).fill(1) }] : [];
  const exogenous = extend(exogenousBasis, [...constant, ...design.regressors]);
  if (!design.endogenous?.length) {
    if (collinear.length > 0 && exogenous.length === constant.length)
      throw new InputError(`no regressor varies${within}: ${collinear.join(', ')}.`);
    const { summary, residuals } = stage(outcome, exogenous, exogenousBasis);
    return { fit: { ...summary, collinear }, residuals, columns: exogenous, leftOut, basis: exogenousBasis };
  }

  const [endogenousBasis, firstBasis, secondBasis] = [1, 2, 3].map(() => exogenousBasis.branch()) as [
    Basis,
    Basis,
    Basis,
  ];
  const endogenous = extend(endogenousBasis, design.endogenous);
  if (endogenous.length < design.endogenous.length)
    throw new InputError(
      `the endogenous ${collinear.at(-1)} does not vary${within} apart from the other regressors.`,
    );
  const instruments = extend(firstBasis, design.instruments ?? []);
  if (instruments.length < endogenous.length) {
    const counts = `${counted(instruments.length, 'instrument')} for ${counted(endogenous.length, 'endogenous regressor')}`;
    const lost = collinear.length > 0 ? ` (collinear: ${collinear.join(', ')})` : '';
    throw new InputError(`under-identified: ${counts}${lost}. Add an instrument.`);
  }
  const firstStages = endogenous.map((column) => {
    const { summary, estimates, residuals, covariance } = stage(
      column,
      [...exogenous, ...instruments],
      firstBasis,
    );
    const fitted = column.values.slice();
    addScaled(fitted, -1, residuals);
    if (!secondBasis.add(fitted, column.negligible))
      throw new InputError(
        `under-identified: the instruments explain nothing of ${column.name} that is its own.`,
      );
    return { ...summary, f: waldTest(estimates, covariance, instruments.length) };
  });
  const columns = [...exogenous, ...endogenous];
  const { summary, residuals } = stage(outcome, columns, secondBasis);
  const added = ({ vectors }: Basis): Float64Array[] => vectors.slice(exogenous.length);
  const weakest = craggDonald(added(endogenousBasis), added(firstBasis), residualDf(firstBasis.size));
  const fit: LinearFit = {
    ...summary,
    collinear,
    iv: {
      instruments: namesOf(instruments),
      firstStages,
      craggDonald: weakest,
      strength: strengthOf(
        weakest,
        firstStages.map(({ f }) => f),
        instruments.length,
      ),
      sargan: sarganTest(residuals, firstBasis.vectors, instruments.length - endogenous.length),
    },
  };
  return { fit, residuals, columns, leftOut, basis: secondBasis };
}
