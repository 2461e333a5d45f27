import { mean } from '../../stats/summary.js';
// Iterated filtering (Ionides, Nguyen, Atchadé, Stoev and King, 2015).
import { addScaled } from '../../stats/vectors.js';
import { particleFilter } from './filter.js';
import { evaluate, type Likelihood } from './likelihood.js';
import type { Parameter, Problem, Values } from './model.js';
import { fromScale, MODELS, swarmOf, toScale } from './models.js';
import { exp } from './numerics/fast-math.js';
import { drawNormals } from './numerics/normal-draws.js';
import { RandomStream } from '../../stats/random-stream.js';

export interface Search {
  start: Values;
  /** The parameters that move. */
  free: string[];
  particles: number;
  iterations: number;
  /** The random walk's standard deviation in a period, at first. */
  stepSize: number;
  /** What is left of that after 50 iterations. */
  cooling: number;
  seed: string;
}

export interface SearchEnd extends Likelihood {
  values: Values;
  /** After each iteration: the swarm's mean, and the log-likelihood of the perturbed model. */
  trace: { values: Values; logLikelihood: number }[];
}

/** Filters that judge where a search has ended. */
const JUDGES = 4;

function setValues(
  { isShare, largest = Infinity }: Parameter,
  places: Float64Array,
  values: Float64Array,
): void {
  for (let at = 0; at < places.length; at++) {
    const odds = exp(places[at]!);
    values[at] = isShare ? odds / (1 + odds) : odds > largest ? largest : odds;
  }
}

export function search(problem: Problem, settings: Search): SearchEnd {
  const { start, free, particles, iterations, stepSize, cooling, seed } = settings;
  const periods = problem.counts.length;
  const moving = free.map((name) => {
    const parameter = MODELS[problem.model].parameters[name]!;
    return { name, parameter, places: new Float64Array(particles).fill(toScale(parameter, start[name]!)) };
  });
  const random = new RandomStream(seed);
  const swarm = swarmOf(start, particles);
  const noise = new Float64Array(particles);
  const trace: SearchEnd['trace'] = [];

  function step(period: number): void {
    const size = stepSize * cooling ** ((trace.length + Math.max(0, period) / periods) / 50);
    for (const { name, parameter, places } of moving) {
      if (period < 0 !== (parameter.isInitial ?? false)) continue;
      drawNormals(random, noise);
      // An initial value moves once, and as far as the others do in a whole pass.
      addScaled(places, period < 0 ? size * Math.sqrt(periods) : size, noise);
      setValues(parameter, places, swarm[name]!);
    }
  }

  let values = start;
  while (trace.length < iterations && free.length > 0) {
    const filtered = particleFilter(problem, swarm, random, {
      places: moving.map(({ places }) => places),
      step,
    });
    if ('failedAt' in filtered)
      return { values, trace, logLikelihood: null, se: null, replicates: [], ...filtered };
    values = { ...start };
    for (const { name, parameter, places } of moving) values[name] = fromScale(parameter, mean(places));
    trace.push({ values, logLikelihood: filtered.logLikelihood });
  }
  return { values, trace, ...evaluate(problem, { values, particles, replicates: JUDGES, seed }) };
}

/**
 * A short search from near a summit, whose steps shrink to a tenth. A swarm that still wanders ends at values that
 * suit the last periods best, which can be far below the summit.
 */
export function finishing({ stepSize, iterations, ...rest }: Search): Search {
  const fewer = Math.ceil(iterations / 2);
  return { ...rest, iterations: fewer, stepSize, cooling: 0.1 ** (50 / fewer) };
}
