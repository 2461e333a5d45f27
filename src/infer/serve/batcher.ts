import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import { cut } from '../../base/lists.js';
import { sum } from '../../stats/summary.js';

interface Job<Input, Output> {
  inputs: Input[];
  signal?: AbortSignal;
  resolve: (outputs: Output[]) => void;
  reject: (error: unknown) => void;
}

/** Inputs computed at a time. A larger request takes several turns, so that others get theirs in between. */
const TURN_INPUTS = 256;
/** After a turn, the next may wait for its callers to come back: for this share of its time, and no longer than this. */
const [GATHERING_SHARE, MOST_GATHERING_MS] = [1 / 3, 25];

/** Gathers the inputs of concurrent callers into one call of an engine. No result depends on its batch mates. */
export class Batcher<Input, Output> {
  private readonly waiting: Job<Input, Output>[] = [];
  private working?: Promise<void>;
  /** How many were in hand when the last turn ended. */
  private callers = 0;
  private gatherUntil = 0;

  constructor(private readonly compute: (inputs: Input[]) => Promise<Output[]>) {}

  async submit(inputs: Input[], signal?: AbortSignal): Promise<Output[]> {
    const turns: Output[][] = [];
    for (const ofTurn of cut(inputs, TURN_INPUTS)) {
      const turn = new Promise<Output[]>((resolve, reject) =>
        this.waiting.push({ inputs: ofTurn, signal, resolve, reject }),
      );
      this.working ??= this.work();
      turns.push(await turn);
    }
    return turns.flat();
  }

  private async work(): Promise<void> {
    while (this.waiting.length > 0) {
      await this.gather();
      const [jobs, start] = [this.nextTurn(), performance.now()];
      if (jobs.length > 0) await this.run(jobs);
      const end = performance.now();
      this.callers = jobs.length + this.waiting.length;
      this.gatherUntil = end + Math.min(MOST_GATHERING_MS, GATHERING_SHARE * (end - start));
    }
    this.working = undefined;
  }

  /** Starting at once would split steady callers into small groups that take turns. A lone caller never waits. */
  private async gather(): Promise<void> {
    const hasRoom = (): boolean => sum(this.waiting.map(({ inputs }) => inputs.length)) < TURN_INPUTS;
    await setImmediate();
    while (this.waiting.length < this.callers && hasRoom() && performance.now() < this.gatherUntil)
      await sleep(1);
  }

  private nextTurn(): Job<Input, Output>[] {
    const jobs: Job<Input, Output>[] = [];
    for (let size = 0; size < TURN_INPUTS && this.waiting.length > 0;) {
      const job = this.waiting.shift()!;
      if (job.signal?.aborted) job.reject(job.signal.reason);
      else {
        jobs.push(job);
        size += job.inputs.length;
      }
    }
    return jobs;
  }

  /** If a batch fails, each job is tried alone, and only the one at fault fails. */
  private async run(jobs: Job<Input, Output>[]): Promise<void> {
    try {
      const outputs = await this.compute(jobs.flatMap(({ inputs }) => inputs));
      for (const job of jobs) job.resolve(outputs.splice(0, job.inputs.length));
    } catch (error) {
      if (jobs.length === 1) jobs[0]!.reject(error);
      else for (const job of jobs) await this.run([job]);
    }
  }
}
