import type { PROCESSES, Side } from '../choices.js';
import type { RandomStream } from '../../stats/random-stream.js';

export type ModelName = (typeof PROCESSES)[number];

export type Values = Record<string, number>;
/** Each parameter's value in each particle. */
export type Swarm<Name extends string = string> = Record<Name, Float64Array>;

/** All that a likelihood depends on but the parameters. It is plain data, to go to other threads. */
export interface Problem {
  model: ModelName;
  /** One a period; NaN where there is none. */
  counts: Float64Array;
  /** What they count. */
  sentiment: Side;
  /** Euler steps in a period. */
  steps: number;
}

export interface Parameter {
  meaning: string;
  /** At most 1, and searched on the logit scale. The others are searched on the log scale. */
  isShare?: boolean;
  /** It acts only at the start. */
  isInitial?: boolean;
  /** It can be fixed at 0. */
  mayBeZero?: boolean;
  largest?: number;
}

/** A hidden process, in many particles at once. Its states are arrays with an entry for each. */
export interface Process {
  start(): Float64Array[];
  /** Moves the states on by a period, and returns how much each particle has to report for it. */
  advance(states: Float64Array[]): Float64Array;
}

/** A parameter's given value, or else one within a range. */
export type Choose<Name extends string = string> = (name: Name, low: number, high: number) => number;

/** Every model's count is negative binomial, with the size `psi`. */
export interface CountModel<Name extends string = string> {
  title: string;
  parameters: Record<Name, Parameter>;
  /** The one that turns what the process has to report into the count's mean. */
  reporting: Name;
  /** The one to profile by default. */
  profiled: Name;
  /** Those that the counts cannot tell from others, given the fixed ones. They keep their starting values. */
  unidentified(fixed: Values): Name[];
  /** Values that suit the counts, none of which is missing. The ranges are the box of the global search. */
  guess(counts: number[], periods: number, choose: Choose<Name>, fixed: Values): Record<Name, number>;
  /** A uniform swarm has the same parameters in every particle. */
  process(problem: Problem, swarm: Swarm<Name>, random: RandomStream, isUniform: boolean): Process;
}
