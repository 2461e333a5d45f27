import { setTimeout as sleep } from 'node:timers/promises';
import type { Target } from '../../data/batch/targets.js';
import type { Engine, Scores } from '../engines/engine.js';

interface Job {
  targets: Target[];
  signal?: AbortSignal;
  resolve: (scores: Scores[]) => void;
  reject: (error: unknown) => void;
}

/** Targets scored at a time. A larger request takes several turns, so that others get theirs in between. */
const TURN_TARGETS = 256;
/** A turn starts once a millisecond brings no new job, or after this many. */
const MOST_GATHERING_MS = 5;

/** Gathers the targets of concurrent callers into one call of an engine. No score depends on its batch mates. */
export class Batcher {
  private readonly waiting: Job[] = [];
  private working?: Promise<void>;

  constructor(private readonly engine: Pick<Engine, 'score'>) {}

  async score(targets: Target[], signal?: AbortSignal): Promise<Scores[]> {
    const turns: Scores[][] = [];
    for (let first = 0; first < targets.length; first += TURN_TARGETS) {
      const turn = new Promise<Scores[]>((resolve, reject) =>
        this.waiting.push({ targets: targets.slice(first, first + TURN_TARGETS), signal, resolve, reject }),
      );
      this.working ??= this.work();
      turns.push(await turn);
    }
    return turns.flat();
  }

  private async work(): Promise<void> {
    while (this.waiting.length > 0) {
      for (
        let [waited, known] = [0, 0];
        waited < MOST_GATHERING_MS && known < this.waiting.length;
        waited++
      ) {
        known = this.waiting.length;
        await sleep(1);
      }
      const jobs = this.nextTurn();
      if (jobs.length > 0) await this.run(jobs);
    }
    this.working = undefined;
  }

  private nextTurn(): Job[] {
    const jobs: Job[] = [];
    for (let size = 0; size < TURN_TARGETS && this.waiting.length > 0;) {
      const job = this.waiting.shift()!;
      if (job.signal?.aborted) job.reject(job.signal.reason);
      else {
        jobs.push(job);
        size += job.targets.length;
      }
    }
    return jobs;
  }

  /** If a batch fails, each job is tried alone, and only the one at fault fails. */
  private async run(jobs: Job[]): Promise<void> {
    try {
      const scores = await this.engine.score(jobs.flatMap(({ targets }) => targets));
      for (const job of jobs) job.resolve(scores.splice(0, job.targets.length));
    } catch (error) {
      if (jobs.length === 1) jobs[0]!.reject(error);
      else for (const job of jobs) await this.run([job]);
    }
  }
}
