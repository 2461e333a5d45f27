import type { Problem, Swarm } from './model.js';
import { MODELS } from './models.js';
import type { RandomStream } from '../../stats/random-stream.js';
import { resample, weigh } from './weights.js';

/** Parameters that wander as the particles go, and are resampled with them. */
interface Walk {
  places: Float64Array[];
  /** Before the start, which is period −1, and before each period. It writes to the swarm. */
  step(period: number): void;
}

type Filtered =
  | { logLikelihood: number; states: Float64Array[] }
  /** The period, from 0, whose count no particle could give. */
  | { failedAt: number };

/** The bootstrap particle filter. Without a walk, all the particles have the same parameters. */
export function particleFilter(problem: Problem, swarm: Swarm, random: RandomStream, walk?: Walk): Filtered {
  const model = MODELS[problem.model];
  const process = model.process(problem, swarm, random, !walk);
  walk?.step(-1);
  const states = process.start();
  let logLikelihood = 0;
  // The loops over particles are inlined here, and V8 compiles them worse inside a for-of.
  for (let period = 0; period < problem.counts.length; period++) {
    const count = problem.counts[period]!;
    walk?.step(period);
    const hidden = process.advance(states);
    if (Number.isNaN(count)) continue;
    logLikelihood += weigh(count, hidden, swarm[model.reporting]!, swarm.psi!, !walk);
    if (!Number.isFinite(logLikelihood)) return { failedAt: period };
    resample([...states, ...(walk?.places ?? [])], random.uniform());
  }
  return { logLikelihood, states };
}
