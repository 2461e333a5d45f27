// As R's dnbinom(count, size, mu = mean): the variance is mean + mean² / size. The log mass comes in two parts,
// so that a loop over means works out the first only once.
import { log, logGamma } from './fast-math.js';

/** From here on it is as good as Poisson's, and rounding would soon spoil it. */
export const LARGEST_SIZE = 1e8;

/** The part without the mean, but for − log(count!). */
export function sizePart(count: number, size: number): number {
  return logGamma(count + size) - logGamma(size);
}

export function meanPart(count: number, mean: number, size: number): number {
  const share = 1 / (mean + size);
  return size * log(size * share) + (count > 0 ? count * log(mean * share) : 0);
}

export function logNegativeBinomial(count: number, mean: number, size: number): number {
  return sizePart(count, size) - logGamma(count + 1) + meanPart(count, mean, size);
}
