import { type Handle, observed, release, retain } from './aten.js';

/** Stream 0 is the main one. */
export interface Streams {
  useStream(stream: number): void;
  /** The first's later work waits for all that the second has been given so far. */
  waitForStream(waiting: number, awaited: number): void;
}

const SIDE_STREAMS = 4;

/** Deals jobs out to side streams in turn, and makes whatever reads a job's tensors wait for it. */
class Scheduler {
  private current = 0;
  private turn = 0;
  /** The stream that makes each tensor, until the main one has waited for it. */
  private readonly makers = new Map<Handle, number>();
  /** What each busy stream's job uses. Freed sooner, its memory could be handed out while the job still runs. */
  private readonly inUse = new Map<number, Handle[]>();

  constructor(private readonly streams: Streams) {}

  aside<Result>(job: () => Result): Result {
    if (this.current !== 0) return job();
    const stream = 1 + (this.turn++ % SIDE_STREAMS);
    this.join(stream);
    this.inUse.set(stream, []);
    this.streams.waitForStream(stream, 0);
    this.streams.useStream((this.current = stream));
    try {
      return job();
    } finally {
      this.streams.useStream((this.current = 0));
    }
  }

  before(inputs: Handle[]): void {
    for (const maker of new Set(inputs.map((input) => this.makers.get(input)))) {
      if (maker === undefined || maker === this.current) continue;
      if (this.current === 0) this.join(maker);
      else this.streams.waitForStream(this.current, maker);
    }
    this.inUse.get(this.current)?.push(...inputs.map(retain));
  }

  after(results: Handle[]): void {
    if (this.current === 0) return;
    for (const result of results) this.makers.set(result, this.current);
    this.inUse.get(this.current)!.push(...results.map(retain));
  }

  joinAll(): void {
    for (const stream of this.inUse.keys()) this.join(stream);
  }

  private join(stream: number): void {
    const used = this.inUse.get(stream);
    if (!used) return;
    this.streams.waitForStream(0, stream);
    this.inUse.delete(stream);
    for (const tensor of used) if (this.makers.get(tensor) === stream) this.makers.delete(tensor);
    release(used);
  }
}

let scheduler: Scheduler | undefined;

/**
 * Runs `work` with its `aside` jobs on side streams. One small kernel leaves most of a GPU idle, so this pays in a
 * graph. Uncaptured, the host is the limit, and it would only have more to do.
 */
export function overlapped<Result>(streams: Streams, work: () => Result): Result {
  const own = (scheduler = new Scheduler(streams));
  try {
    return observed(
      { before: (inputs) => own.before(inputs), after: (_, __, made) => own.after(made) },
      work,
    );
  } finally {
    scheduler = undefined;
    own.joinAll();
  }
}

/**
 * Lets `job`'s libtorch calls run beside those that follow. Whatever reads its results waits for it, but changes in
 * place are not tracked: `finishJobs` must come between a job and any such change to what it reads or writes.
 */
export function aside<Result>(job: () => Result): Result {
  return scheduler ? scheduler.aside(job) : job();
}

export function finishJobs(): void {
  scheduler?.joinAll();
}

export function isOverlapping(): boolean {
  return scheduler !== undefined;
}
