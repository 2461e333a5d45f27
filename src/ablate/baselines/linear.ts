import { seededRandom } from '../../base/random.js';
import { reshuffle } from '../../stats/shuffle.js';
import { type Classifier, type LabelledRows, rowCount, type SparseMatrix } from './sparse.js';

/**
 * Moves one row's `scores` to the minimum of |scores − rest|² / 2 + reach × loss(scores), where `rest` is what
 * the other rows make them.
 */
type RowSolver = (scores: Float64Array, rest: Float64Array, label: number, reach: number) => void;

const MAX_PASSES = 300;
/** Fitting ends when a pass moves the rows' scores by less than this, as a root mean square. */
const TOLERANCE = 0.01;

/** [width + 1, classes]; the last row holds the intercepts. */
type Coefficients = Float64Array;

function scoreRow(
  features: SparseMatrix,
  row: number,
  coefficients: Coefficients,
  scores: Float64Array,
): void {
  const { width, starts, columns, values } = features;
  const classes = scores.length;
  const end = starts[row + 1]!;
  let label = 0;
  // Three classes to a pass over the row, as their sums need not wait for each other.
  for (; label + 3 <= classes; label += 3) {
    const intercepts = width * classes + label;
    let first = coefficients[intercepts]!;
    let second = coefficients[intercepts + 1]!;
    let third = coefficients[intercepts + 2]!;
    for (let entry = starts[row]!; entry < end; entry++) {
      const value = values[entry]!;
      const at = columns[entry]! * classes + label;
      first += value * coefficients[at]!;
      second += value * coefficients[at + 1]!;
      third += value * coefficients[at + 2]!;
    }
    scores[label] = first;
    scores[label + 1] = second;
    scores[label + 2] = third;
  }
  for (; label < classes; label++) {
    let score = coefficients[width * classes + label]!;
    for (let entry = starts[row]!; entry < end; entry++) {
      score += values[entry]! * coefficients[columns[entry]! * classes + label]!;
    }
    scores[label] = score;
  }
}

/**
 * Minimises |coefficients|² / 2 + cost × Σ weight × loss by dual coordinate descent, a row at a time. On short
 * sparse rows that takes far fewer passes than gradient methods do.
 */
function descend(rows: LabelledRows, cost: number, solve: RowSolver, freeIntercept: boolean): Classifier {
  const { features, truth, classes, weights } = rows;
  const { width, starts, columns, values } = features;
  const coefficients: Coefficients = new Float64Array((width + 1) * classes);
  const duals = new Float64Array(truth.length * classes);
  const dualSums = new Float64Array(classes);
  const squaredNorms = new Float64Array(truth.length).fill(1);
  for (let row = 0; row < truth.length; row++)
    for (let entry = starts[row]!; entry < starts[row + 1]!; entry++)
      squaredNorms[row]! += values[entry]! * values[entry]!;
  const scores = new Float64Array(classes);
  const rest = new Float64Array(classes);
  const order = Int32Array.from(truth.keys());
  const random = seededRandom('linear');

  /** Returns the squared distance that its scores moved. */
  const update = (row: number): number => {
    const norm = squaredNorms[row]!;
    scoreRow(features, row, coefficients, scores);
    for (let label = 0; label < classes; label++)
      rest[label] = scores[label]! - norm * duals[row * classes + label]!;
    solve(scores, rest, truth[row]!, cost * (weights?.[row] ?? 1) * norm);
    let moved = 0;
    for (let label = 0, end = starts[row + 1]!; label < classes; label++) {
      const step = (scores[label]! - rest[label]!) / norm - duals[row * classes + label]!;
      if (step === 0) continue;
      duals[row * classes + label]! += step;
      dualSums[label]! += step;
      coefficients[width * classes + label]! += step;
      for (let entry = starts[row]!; entry < end; entry++) {
        coefficients[columns[entry]! * classes + label]! += step * values[entry]!;
      }
      moved += (step * norm) ** 2;
    }
    return moved;
  };

  for (let pass = 0, moved = Infinity; pass < MAX_PASSES && moved > TOLERANCE ** 2 * order.length; pass++) {
    reshuffle(order, random);
    moved = 0;
    for (let index = 0; index < order.length; index++) moved += update(order[index]!);
    // Centring the intercepts' penalty on their last value removes it in the limit.
    if (freeIntercept) dualSums.forEach((total, label) => (coefficients[width * classes + label]! += total));
  }
  return (others) =>
    Array.from({ length: rowCount(others) }, (_, row) => {
      scoreRow(others, row, coefficients, scores);
      return Array.from(scores);
    });
}

function softmax(scores: ArrayLike<number>, into: Float64Array): Float64Array {
  let top = -Infinity;
  let total = 0;
  for (let label = 0; label < into.length; label++) top = Math.max(top, scores[label]!);
  for (let label = 0; label < into.length; label++) total += into[label] = Math.exp(scores[label]! - top);
  for (let label = 0; label < into.length; label++) into[label]! /= total;
  return into;
}

/** Newton's method. The Hessian is a diagonal less a product of rank one, so a step is linear in the classes. */
function crossEntropySolver(classes: number): RowSolver {
  const chances = new Float64Array(classes);
  const steps = new Float64Array(classes);
  const slopes = new Float64Array(classes);
  return (scores, rest, truth, reach) => {
    for (let longest = Infinity; longest > 0.05;) {
      softmax(scores, chances);
      let along = 0;
      let slopeSum = 0;
      for (let label = 0; label < classes; label++) {
        const chance = chances[label]!;
        const gradient = scores[label]! - rest[label]! + reach * (chance - (label === truth ? 1 : 0));
        steps[label] = gradient / (1 + reach * chance);
        slopeSum += slopes[label] = chance / (1 + reach * chance);
        along += chance * steps[label]!;
      }
      longest = 0;
      for (let label = 0; label < classes; label++) {
        steps[label]! += (reach * along * slopes[label]!) / slopeSum;
        longest = Math.max(longest, Math.abs(steps[label]!));
      }
      // A full step can overshoot where the softmax is flat. This share of it always descends.
      const share = longest > 0.05 ? Math.log1p(2 * longest) / (2 * longest) : 1;
      for (let label = 0; label < classes; label++) scores[label]! -= share * steps[label]!;
    }
  };
}

/** scikit-learn's `LogisticRegression(C=cost)`. Its scores are probabilities. */
export function fitLogistic(rows: LabelledRows, cost: number): Classifier {
  const { classes } = rows;
  // For two classes it fits one vector, whose penalty is twice that of our two halves.
  const score = descend(rows, classes === 2 ? cost / 2 : cost, crossEntropySolver(classes), true);
  const chances = new Float64Array(classes);
  return (features) => score(features).map((scores) => Array.from(softmax(scores, chances)));
}

const solveSquaredHinge: RowSolver = (scores, rest, truth, reach) => {
  for (let label = 0; label < scores.length; label++) {
    const sign = label === truth ? 1 : -1;
    const shortfall = Math.max(0, 1 - sign * rest[label]!);
    scores[label] = rest[label]! + (sign * shortfall * 2 * reach) / (1 + 2 * reach);
  }
};

/** scikit-learn's `LinearSVC(C=cost)`: each class against the rest. Its scores are margins. */
export function fitLinearSvm(rows: LabelledRows, cost: number): Classifier {
  return descend(rows, cost, solveSquaredHinge, false);
}
