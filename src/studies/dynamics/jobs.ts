import { search } from './if2.js';
import { filterOnce } from './likelihood.js';
import type { Problem } from './model.js';
import { profileSide } from './profile.js';
import { simulate } from './simulate.js';

/** Each takes its own seed, so its result is the same on any thread. */
export const JOBS = { filterOnce, search, profileSide, simulate };
export type JobName = keyof typeof JOBS;

interface Job {
  name: JobName;
  problem: Problem;
  settings: unknown;
}

/** What a worker thread runs. */
export default function runJob({ name, problem, settings }: Job): unknown {
  return JOBS[name](problem, settings as never);
}
