import { randomGamma, randomPoisson } from 'd3-random';
import { mean } from '../../stats/summary.js';
import { particleFilter } from './filter.js';
import type { Problem, Values } from './model.js';
import { MODELS, swarmOf } from './models.js';
import { RandomStream } from '../../stats/random-stream.js';

/** Of one period's simulated counts. `low` and `high` hold 95% of them. */
export interface CountSpread {
  mean: number;
  median: number;
  low: number;
  high: number;
}

interface Simulation {
  values: Values;
  particles: number;
  periods: number;
  /** On from the filter's last particles, rather than from the start. */
  isForecast: boolean;
  seed: string;
}

/** Poisson's sampler would never end on an infinite mean. */
const LARGEST_MEAN = 1e15;

/** Empty if a forecast's filter fails. */
export function simulate(
  problem: Problem,
  { values, particles, periods, isForecast, seed }: Simulation,
): CountSpread[] {
  if (periods === 0) return [];
  const model = MODELS[problem.model];
  const [swarm, random] = [swarmOf(values, particles), new RandomStream(seed)];
  const process = model.process(problem, swarm, random, true);
  const from = isForecast ? particleFilter(problem, swarm, random) : { states: process.start() };
  if ('failedAt' in from) return [];
  const factor = randomGamma.source(random.uniform)(values.psi!, values[model.reporting]! / values.psi!);
  const poisson = randomPoisson.source(random.uniform);
  return Array.from({ length: periods }, () => {
    const hidden = process.advance(from.states);
    const counts = hidden.map((amount) => poisson(Math.min(LARGEST_MEAN, amount * factor()))()).sort();
    const at = (share: number): number => counts[Math.ceil(share * particles) - 1]!;
    return { mean: mean(counts), median: at(0.5), low: at(0.025), high: at(0.975) };
  });
}
