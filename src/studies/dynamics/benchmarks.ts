import { mean, sum } from '../../stats/summary.js';
import { LARGEST_SIZE, logNegativeBinomial } from './numerics/negative-binomial.js';

/** A model with no hidden state, for a fitted one to beat. */
export interface BenchmarkFit {
  name: 'independent' | 'autoregressive';
  logLikelihood: number;
  parameters: { mean: number; psi: number; weight?: number };
}

const GOLDEN = (Math.sqrt(5) - 1) / 2;

/** Where a function with one summit between `low` and `high` has it, by golden sections. */
function summit(heightAt: (x: number) => number, low: number, high: number): number {
  let inner = low + GOLDEN * (high - low);
  let height = heightAt(inner);
  while (Math.abs(high - low) > 1e-4) {
    const other = high - GOLDEN * (high - low);
    const otherHeight = heightAt(other);
    if (otherHeight > height) [high, inner, height] = [inner, other, otherHeight];
    else [low, high] = [high, other];
  }
  return inner;
}

/** Negative binomial counts whose mean is the series' own, or a weighted mean of that and the count before. */
export function benchmarksOf(series: Float64Array): BenchmarkFit[] {
  const counts = series.filter((count) => !Number.isNaN(count));
  const level = mean(counts);
  function fit(weight: number): { logLikelihood: number; psi: number } {
    const means = counts.map((_, at) => level + weight * ((counts[at - 1] ?? level) - level));
    const heightAt = (logSize: number): number =>
      sum(counts.map((count, at) => logNegativeBinomial(count, means[at]!, Math.exp(logSize))));
    const logSize = summit(heightAt, Math.log(1e-4), Math.log(LARGEST_SIZE));
    return { logLikelihood: heightAt(logSize), psi: Math.exp(logSize) };
  }
  const weight = summit((candidate) => fit(candidate).logLikelihood, 0, 1);
  const [flat, lagged] = [fit(0), fit(weight)];
  return [
    { name: 'independent', logLikelihood: flat.logLikelihood, parameters: { mean: level, psi: flat.psi } },
    {
      name: 'autoregressive',
      logLikelihood: lagged.logLikelihood,
      parameters: { mean: level, psi: lagged.psi, weight },
    },
  ];
}
