import { InputError } from '../errors.js';
import { type Groups, groupSizes, groupSums } from './groups.js';
import { addScaled, dot, norm, product } from './vectors.js';

/** Returns a column's residuals on the dummies of all the fixed effects, and leaves the column as it was. */
type Absorber = (column: Float64Array) => Float64Array;

/** For the gradient, as a share of the column's length. */
const TOLERANCE = 1e-12;
const MAX_ITERATIONS = 20_000;

/**
 * The effect of most groups is removed exactly, and the others by conjugate gradients on what it leaves. Where few
 * rows link the groups, that takes about the square root of the steps that alternating between the effects would.
 */
export function absorber(effects: Groups[], maxIterations = MAX_ITERATIONS): Absorber {
  const [largest, ...others] = effects.toSorted((a, b) => b.count - a.count);
  if (!largest) return (column) => column.slice();
  const { codes } = largest;
  const shares = groupSizes(largest).map((size) => 1 / size);
  const otherShares = others.map((groups) => groupSizes(groups).map((size) => 1 / size));
  const change = new Float64Array(others.length > 0 ? codes.length : 0);

  function demean(column: Float64Array): void {
    const means = product(groupSums(column, largest!), shares);
    for (let row = 0; row < codes.length; row++) column[row]! -= means[codes[row]!]!;
  }

  function descend(residuals: Float64Array, target: number): void {
    const directions: Float64Array[] = others.map(({ count }) => new Float64Array(count));
    for (let iteration = 0, previous = Infinity; ; iteration++) {
      const sums = others.map((groups) => groupSums(residuals, groups));
      const means = sums.map((own, effect) => product(own, otherShares[effect]!));
      const gradient = means.reduce((total, own, effect) => total + dot(own, sums[effect]!), 0);
      if (!(Math.sqrt(gradient) > target)) return;
      if (iteration === maxIterations) {
        throw new InputError(
          `the fixed effects did not converge in ${maxIterations} steps, as very few rows link their groups. ` +
            'Leave one out, or use coarser groups.',
        );
      }
      change.fill(0);
      others.forEach(({ codes }, effect) => {
        addScaled(means[effect]!, gradient / previous, directions[effect]!);
        const direction = (directions[effect] = means[effect]!);
        for (let row = 0; row < codes.length; row++) change[row]! += direction[codes[row]!]!;
      });
      demean(change);
      addScaled(residuals, -gradient / dot(change, change), change);
      previous = gradient;
    }
  }

  return (column) => {
    const residuals = column.slice();
    const noise = Number.EPSILON * norm(column);
    // Rounding errors are in proportion to what a stage began with, so one that removes nearly all is done again.
    for (let length = norm(column); length > noise;) {
      demean(residuals);
      const demeaned = norm(residuals);
      if (demeaned > length / 100) descend(residuals, TOLERANCE * demeaned);
      const left = norm(residuals);
      if (left > length / 100) break;
      length = left;
    }
    return residuals;
  };
}
