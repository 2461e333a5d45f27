import { bestBy, mean, sum } from '../../../stats/summary.js';
import { crossProducts, gather } from '../../../stats/vectors.js';

/** Columns' sums of products with each other over some rows. The last column is all ones. */
type Moments = Float64Array[];

export interface LassoFit {
  /** Of each predictor, in order. */
  coefficients: Float64Array;
  /** The α of ‖y − Xβ‖² / 2n + α‖β‖₁ with the least held-out error. */
  penalty: number;
  /** The penalties tried, falling, each with the folds' mean of the mean squared held-out error. */
  path: { penalty: number; error: number }[];
}

// As scikit-learn's LassoCV.
const PENALTIES = 100;
const LEAST_PENALTY_SHARE = 1e-3;
const MOST_SWEEPS = 1000;
/** A sweep that moves no predictor's part of the fit by more than this share of the response's variance is the last. */
const TOLERANCE = 1e-10;

const combined = (a: Moments, b: Moments, sign: number): Moments =>
  a.map((row, i) => row.map((value, j) => value + sign * b[i]![j]!));

/** Over the number of rows, which leaves the intercept unpenalised. */
function covariancesOf(moments: Moments): { means: Float64Array; covariances: Float64Array[] } {
  const count = moments.at(-1)!.at(-1)!;
  const means = moments.at(-1)!.map((total) => total / count);
  const covariances = moments.map((row, i) => row.map((total, j) => total / count - means[i]! * means[j]!));
  return { means, covariances };
}

/** Coordinate descent from each penalty's solution to the next's. It yields one array, indexed by column. */
function* descend(
  covariances: Float64Array[],
  response: number,
  predictors: number[],
  penalties: number[],
): Generator<Float64Array> {
  const weights = new Float64Array(covariances.length);
  /** Each column's covariance with the residual. */
  const left = covariances[response]!.slice();
  const enough = TOLERANCE * left[response]!;
  for (const penalty of penalties) {
    for (let sweep = 0, largest = Infinity; largest > enough && sweep < MOST_SWEEPS; sweep++) {
      largest = 0;
      for (const column of predictors) {
        const row = covariances[column]!;
        const pull = left[column]! + row[column]! * weights[column]!;
        const shrunk = Math.abs(pull) - penalty;
        // A constant column pulls only by rounding, and that is under any penalty.
        const weight = shrunk > 1e-12 * penalty ? (Math.sign(pull) * shrunk) / row[column]! : 0;
        const change = weight - weights[column]!;
        if (change === 0) continue;
        weights[column] = weight;
        for (let other = 0; other < row.length; other++) left[other]! -= change * row[other]!;
        largest = Math.max(largest, row[column]! * change * change);
      }
    }
    yield weights;
  }
}

function heldOutError(held: Moments, means: Float64Array, response: number, weights: Float64Array): number {
  // The residual is this combination of the columns.
  const terms = weights.map((weight) => -weight);
  terms[response] = 1;
  terms[terms.length - 1] = -sum(terms.map((term, column) => term * means[column]!));
  let total = 0;
  terms.forEach((term, i) => {
    const row = held[i]!;
    if (term !== 0) for (let j = 0; j < row.length; j++) total += term * terms[j]! * row[j]!;
  });
  return total / held.at(-1)!.at(-1)!;
}

/**
 * Cross-validated LASSO, with an intercept, of any of these columns on any others. `folds` lists the rows of each.
 * The rows are read once, so a further fit costs nothing that grows with them. Columns should be near zero mean.
 */
export function lassoOn(
  columns: Float64Array[],
  folds: number[][],
): (response: number, predictors: number[]) => LassoFit {
  const held = folds.map((rows) => {
    const ones = new Float64Array(rows.length).fill(1);
    return crossProducts([...columns.map((column) => gather(column, rows)), ones]);
  });
  const all = held.reduce((a, b) => combined(a, b, 1));
  const training = held.map((moments) => covariancesOf(combined(all, moments, -1)));
  const { covariances } = covariancesOf(all);

  return (response, predictors) => {
    const largest = Math.max(0, ...predictors.map((column) => Math.abs(covariances[response]![column]!)));
    const penalties = Array.from(
      { length: PENALTIES },
      (_, step) => largest * LEAST_PENALTY_SHARE ** (step / (PENALTIES - 1)),
    );
    const errors = training.map(({ means, covariances }, fold) =>
      Array.from(descend(covariances, response, predictors, penalties), (weights) =>
        heldOutError(held[fold]!, means, response, weights),
      ),
    );
    const path = penalties.map((penalty, step) => ({ penalty, error: mean(errors.map((of) => of[step]!)) }));
    const best = bestBy(path.keys(), (step) => -path[step]!.error)!;
    const weights = [...descend(covariances, response, predictors, penalties.slice(0, best + 1))].at(-1)!;
    const coefficients = Float64Array.from(predictors, (column) => weights[column]!);
    return { coefficients, penalty: penalties[best]!, path };
  };
}
