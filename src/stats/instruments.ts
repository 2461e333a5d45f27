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

/** N R² of the residuals on orthonormal vectors that span all the exogenous columns. */
export function sarganTest(residuals: Float64Array, vectors: Float64Array[], surplus: number): Test | null {
  if (surplus === 0) return null;
  const explained = vectors.reduce((total, vector) => total + dot(vector, residuals) ** 2, 0);
  const statistic = (residuals.length * explained) / dot(residuals, residuals);
  return { statistic, df: [surplus], p: chiSquaredPValue(statistic, surplus) };
}
