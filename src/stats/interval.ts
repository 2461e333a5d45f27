import tQuantile from '@stdlib/stats-base-dists-t-quantile';
import type { Resampled } from './bootstrap.js';
import { mean, sum, variance } from './summary.js';

export interface Interval {
  estimate: number;
  low: number;
  high: number;
}

export interface SeedInterval extends Interval {
  /** Whether more seeds would narrow it more than more texts. */
  limitedBySeeds: boolean;
}

/** The chance that any interval of a family misses. */
const MISS_RATE = 0.05;

/**
 * The interval for the mean over seeds of a score between 0 and 1, or of a difference of two, given each seed's
 * value on the same resamples of texts. It is one of `comparisons` that hold together (Bonferroni).
 *
 * Seeds are not resampled: three values, redrawn, show too little spread and no tails. Their part gets Student's
 * quantile instead, and the two parts' half-widths add in squares (Banerjee, 1961). With a single seed, the
 * interval covers the choice of texts alone.
 */
export function intervalOver(seeds: Resampled[], comparisons = 1): SeedInterval {
  const { clusters, draws } = seeds[0]!;
  const count = seeds.length;
  const missRate = MISS_RATE / comparisons;
  const squaredQuantile = (sampleSize: number): number =>
    tQuantile(1 - missRate / 2, Math.max(1, sampleSize - 1)) ** 2;

  const overTexts = variance(
    draws.map((_, resample) => sum(seeds.map((seed) => seed.draws[resample]!)) / count),
  );
  // Seeds also err on different texts. Both spreads hold that share, and it must count once.
  const shared = count > 1 ? (mean(seeds.map((seed) => variance(seed.draws))) - overTexts) / (count - 1) : 0;
  const observed = seeds.map((seed) => seed.observed);
  const fromTexts = squaredQuantile(clusters) * Math.max(0, overTexts - shared);
  const fromSeeds = (squaredQuantile(count) * variance(observed)) / count;
  // No resample shows a kind of text that the sample lacks, and one this common can be missing by chance.
  const unseen = -Math.log(missRate) / clusters;
  const reach = Math.max(
    Math.sqrt(fromTexts + fromSeeds),
    Math.sqrt(squaredQuantile(clusters) * overTexts),
    unseen,
  );
  const estimate = mean(observed);
  return {
    estimate,
    low: Math.max(-1, estimate - reach),
    high: Math.min(1, estimate + reach),
    limitedBySeeds: fromSeeds > Math.max(fromTexts, unseen ** 2),
  };
}
