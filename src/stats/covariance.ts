import type { Basis } from './basis.js';
import { crossGroups, type Groups, groupSums, isNested } from './groups.js';
import { crossProducts, dot, product } from './vectors.js';

/** A list is of one or two ways to cluster. */
export type StandardErrors = 'iid' | 'robust' | Groups[];

export interface Covariance {
  /** [coefficients][coefficients] */
  matrix: Float64Array[];
  /** Of the t and F tests. */
  df: number;
}

/** As fixest counts them: one for a constant, and one for each group but the first of each effect. */
export function effectParameters(
  effects: Groups[],
  isCounted: (effect: Groups) => boolean = () => true,
): number {
  return effects
    .filter(isCounted)
    .reduce((total, { count }) => total + count - 1, Math.min(1, effects.length));
}

const scaled = (matrix: Float64Array[], factor: number): Float64Array[] =>
  matrix.map((row) => row.map((value) => value * factor));

/**
 * The covariance of the sums of each vector times the residuals, with pyfixest's small-sample correction:
 * (N − 1) / (N − K) × G / (G − 1), where K leaves out the effects that are nested in the clusters. R's fixest also sets
 * a two-way covariance's negative eigenvalues to zero. That is not done here, as it changes every error by an amount
 * that depends on the columns' units, and can turn a negative variance into a tiny, significant one.
 */
export function clusteredCovariance(
  vectors: Float64Array[],
  residuals: Float64Array,
  effects: Groups[],
  errors: Groups[],
): Covariance {
  const [rows, size] = [residuals.length, vectors.length];
  // Two ways count the pairs of rows that share both clusters twice (Cameron, Gelbach and Miller, 2011).
  const ways = errors.length === 2 ? [...errors, crossGroups(errors[0]!, errors[1]!)] : errors;
  const scores = new Float64Array(rows);
  const sums = vectors.map((vector) => {
    for (let row = 0; row < rows; row++) scores[row] = vector[row]! * residuals[row]!;
    return ways.map((clusters) => groupSums(scores, clusters));
  });
  const [first, second, both] = ways.map((_, way) => crossProducts(sums.map((own) => own[way]!)));
  const matrix = second
    ? first!.map((row, at) => row.map((value, other) => value + second[at]![other]! - both![at]![other]!))
    : first!;
  const fewest = Math.min(...errors.map(({ count }) => count));
  const parameters =
    size + effectParameters(effects, (effect) => !errors.some((clusters) => isNested(effect, clusters)));
  return {
    matrix: scaled(matrix, ((rows - 1) / (rows - parameters)) * (fewest / (fewest - 1))),
    df: fewest - 1,
  };
}

/** The covariance of the coordinates on the basis. */
function ofCoordinates(
  { vectors, size }: Basis,
  residuals: Float64Array,
  effects: Groups[],
  errors: StandardErrors,
): Covariance {
  if (typeof errors !== 'string') return clusteredCovariance(vectors, residuals, effects, errors);
  const rows = residuals.length;
  const df = rows - size - effectParameters(effects);
  if (errors === 'robust')
    return {
      matrix: scaled(crossProducts(vectors.map((vector) => product(vector, residuals))), rows / df),
      df,
    };
  const identity = vectors.map((_, at) => new Float64Array(size).fill(1, at, at + 1));
  return { matrix: scaled(identity, dot(residuals, residuals) / df), df };
}

/** Of the coefficients on the columns of `basis`, from which the `effects` have been absorbed. */
export function covarianceOf(
  basis: Basis,
  residuals: Float64Array,
  effects: Groups[],
  errors: StandardErrors,
): Covariance {
  const { matrix, df } = ofCoordinates(basis, residuals, effects, errors);
  // R⁻¹ M R⁻ᵀ
  const half = matrix.map((row) => basis.solve(row));
  return { matrix: half.map((_, at) => basis.solve(Float64Array.from(half, (row) => row[at]!))), df };
}
