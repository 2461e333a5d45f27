import { openThreads } from '../threads.js';
import runJob, { type JobName, type JOBS } from './jobs.js';
import type { Problem } from './model.js';

export interface JobPool {
  run<Name extends JobName>(
    name: Name,
    problem: Problem,
    settings: Parameters<(typeof JOBS)[Name]>[1],
  ): Promise<ReturnType<(typeof JOBS)[Name]>>;
  close(): Promise<void>;
}

export async function openPool(threads: number): Promise<JobPool> {
  const workers = threads > 1 ? await openThreads('studies/dynamics/jobs.js', threads) : undefined;
  return {
    async run(name, problem, settings) {
      const job = { name, problem, settings };
      // On one thread, each job waits for a turn of its own, so that progress shows between them.
      if (!workers) await new Promise(setImmediate);
      return (workers ? await workers.run(job) : runJob(job)) as never;
    },
    close: async () => workers?.destroy(),
  };
}
