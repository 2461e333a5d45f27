import { mean, variance } from '../../stats/summary.js';
import { particleFilter } from './filter.js';
import type { Problem, Values } from './model.js';
import { swarmOf } from './models.js';
import { RandomStream } from '../../stats/random-stream.js';

export interface Likelihood {
  /** The log of the replicates' mean likelihood. Null if every one failed. */
  logLikelihood: number | null;
  /** Of that log, by the jackknife. Null unless two replicates got through. */
  se: number | null;
  /** Each one's log-likelihood; null for one in which every particle failed. */
  replicates: (number | null)[];
  /** If any failed, the latest period at which one did, from 0. */
  failedAt?: number;
}

interface Evaluation {
  values: Values;
  particles: number;
  replicates: number;
  seed: string;
}

type Replicate = { logLikelihood: number } | { failedAt: number };

export function filterOnce(
  problem: Problem,
  { values, particles, seed }: Omit<Evaluation, 'replicates'>,
): Replicate {
  const filtered = particleFilter(problem, swarmOf(values, particles), new RandomStream(seed));
  return 'failedAt' in filtered ? filtered : { logLikelihood: filtered.logLikelihood };
}

function logMeanExp(logs: number[]): number {
  const largest = Math.max(...logs);
  return largest + Math.log(mean(logs.map((log) => Math.exp(log - largest))));
}

/** A failed filter has estimated the likelihood as 0, and counts as that: leaving it out would bias the mean. */
export function combine(runs: Replicate[]): Likelihood {
  const replicates = runs.map((run) => ('failedAt' in run ? null : run.logLikelihood));
  const failures = runs.flatMap((run) => ('failedAt' in run ? run.failedAt : []));
  const logs = replicates.map((log) => log ?? -Infinity);
  const through = runs.length - failures.length;
  const leftOut = logs.map((_, at) => logMeanExp(logs.toSpliced(at, 1)));
  return {
    logLikelihood: through > 0 ? logMeanExp(logs) : null,
    se: through > 1 ? (runs.length - 1) * Math.sqrt(variance(leftOut) / runs.length) : null,
    replicates,
    ...(failures.length > 0 && { failedAt: Math.max(...failures) }),
  };
}

export function evaluate(problem: Problem, { replicates, seed, ...rest }: Evaluation): Likelihood {
  return combine(
    Array.from({ length: replicates }, (_, at) => filterOnce(problem, { ...rest, seed: `${seed}/${at}` })),
  );
}

/** For comparing: a failure is below any likelihood. */
export const heightOf = ({ logLikelihood }: Pick<Likelihood, 'logLikelihood'>): number =>
  logLikelihood ?? -Infinity;
