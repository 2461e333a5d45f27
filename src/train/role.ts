import type { Listener, Observed } from '../events.js';
import type { Prepared } from './prepare/prepare.js';
import type { Trainer } from './trainer.js';

/** A process's part in a run. Its `onEvent` hears of what every rank does alike, so ranks above 0 have none. */
export interface RankRole extends Observed {
  /** Hears of the loop, where each rank has notices of its own. */
  onLoopEvent?: Listener;
  /** Whether it writes to the run's folder. */
  saves: boolean;
  /** Has the trainer work with the other ranks'. */
  join(trainer: Trainer, prepared: Prepared): void;
  /** Runs `work` on the rank that saves, and gives its result to all. */
  once<Result>(work: () => Promise<Result>): Promise<Result>;
}

export function alone({ onEvent }: Observed): RankRole {
  return { onEvent, onLoopEvent: onEvent, saves: true, join() {}, once: (work) => work() };
}
