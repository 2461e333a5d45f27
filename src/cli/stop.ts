import { constants } from 'node:os';
import { removeLockFiles } from '../io/lock.js';
import { finishProgress } from './progress.js';

/** On Ctrl-C or SIGTERM, calls `last` and then ends as that signal would have. */
export function beforeStopping(last: () => void): void {
  for (const signal of ['SIGINT', 'SIGTERM'] as const) {
    process.once(signal, () => {
      finishProgress();
      last();
      removeLockFiles();
      process.kill(process.pid, signal);
      // A container's first process survives a signal that it does not handle.
      process.exit(128 + constants.signals[signal]);
    });
  }
}

/** For a job that keeps its scores as it goes. */
export function offerToResume(out: string): void {
  beforeStopping(() => console.error(`Stopped. Run the same command to go on with ${out}.`));
}
