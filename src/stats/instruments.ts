import { CholeskyDecomposition, Matrix, SingularValueDecomposition } from 'ml-matrix';
import type { Covariance } from './covariance.js';
import { chiSquaredPValue, fPValue } from './distributions.js';
import { dot } from './vectors.js';

export interface Test {
  statistic: number;
  /** One for χ², and two for F. */
  df: number[];
  p: number;
}

/** Wald's F that the last `count` coefficients are all zero; null where their covariance has no inverse. */
export function waldTest(estimates: Float64Array, { matrix, df }: Covariance, count: number): Test | null {
  // The sums of G clusters span at most G − 1 directions.
  if (count > df) return null;
  const tested = matrix.slice(-count).map((row) => row.slice(-count));
  const symmetric = tested.map((row, at) => row.map((value, other) => (value + tested[other]![at]!) / 2));
  const decomposition = new CholeskyDecomposition(new Matrix(symmetric));
  if (!decomposition.isPositiveDefinite()) return null;
  const values = Matrix.columnVector(estimates.slice(-count));
  const statistic = values.dot(decomposition.solve(values)) / count;
  return { statistic, df: [count, df], p: fPValue(statistic, count, df) };
}

/**
 * From the smallest canonical correlation of the endogenous regressors and the instruments, each given as orthonormal
 * vectors that are free of the other regressors. `df` is that of a first stage's residuals.
 */
export function craggDonald(endogenous: Float64Array[], instruments: Float64Array[], df: number): number {
  const cosines = instruments.map((instrument) => endogenous.map((vector) => dot(instrument, vector)));
  const weakest = Math.min(1, ...new SingularValueDecomposition(cosines).diagonal) ** 2;
  return (df / instruments.length) * (weakest / (1 - weakest));
}

export interface Strength {
  /** The least of Cragg-Donald's F and the first stages' own. */
  statistic: number;
  critical: number;
  isWeak: boolean;
}

/**
 * Stock and Yogo's (2005) table 5.2: above these, a 5% test of two-stage least squares rejects a true value at most 10%
 * of the time. A row for one and for two endogenous regressors, from as many instruments upwards.
 */
const STOCK_YOGO = [
  [16.38, 19.93, 22.3, 24.58, 26.87, 29.18, 31.5, 33.84, 36.19, 38.54],
  [7.03, 13.43, 16.87, 19.45, 21.68, 23.72, 25.64, 27.51, 29.32],
];
/** Staiger and Stock's (1997), for the cases beyond that table. */
const RULE_OF_THUMB = 10;

/**
 * Cragg-Donald's F assumes iid errors, and can far overstate the strength of clustered instruments. So each first
 * stage's F, by the model's own errors, must pass too. One that has too few clusters to be computed does not.
 */
export function strengthOf(
  craggDonaldF: number,
  firstStages: (Test | null)[],
  instruments: number,
): Strength {
  const statistic = Math.min(craggDonaldF, ...firstStages.map((test) => test?.statistic ?? 0));
  const critical = STOCK_YOGO[firstStages.length - 1]?.[instruments - firstStages.length] ?? RULE_OF_THUMB;
  return { statistic, critical, isWeak: statistic < critical };
}

/** N R² of the residuals on orthonormal vectors that span all the exogenous columns. */
export function sarganTest(residuals: Float64Array, vectors: Float64Array[], surplus: number): Test | null {
  if (surplus === 0) return null;
  const explained = vectors.reduce((total, vector) => total + dot(vector, residuals) ** 2, 0);
  const statistic = (residuals.length * explained) / dot(residuals, residuals);
  return { statistic, df: [surplus], p: chiSquaredPValue(statistic, surplus) };
}
