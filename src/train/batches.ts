import type { Target } from '../data/targets.js';
import { groupBy } from '../group-by.js';
import { seededRandom, shuffled } from '../random.js';

/** The batch of any step, from the seed alone, so that a resumed run needs only its step number. */
export class Batches {
  readonly stepsPerEpoch: number;
  private readonly groups: Target[][];
  private current?: { epoch: number; order: Target[] };

  constructor(
    targets: Target[],
    private readonly batchSize: number,
    private readonly seed: number,
  ) {
    // By `ids`, which the entities of a text share even if each has a pass of its own.
    this.groups = [...groupBy(targets, ({ passage }) => passage.ids).values()];
    this.stepsPerEpoch = Math.ceil(targets.length / batchSize);
  }

  /**
   * Texts are shuffled whole, so their entities share an encoder pass unless a batch ends among them. Packing
   * removes the padding, so batches need no grouping by length and stay truly random.
   */
  at(step: number): Target[] {
    const epoch = Math.floor(step / this.stepsPerEpoch);
    if (this.current?.epoch !== epoch) {
      this.current = { epoch, order: shuffled(this.groups, seededRandom(this.seed, 'order', epoch)).flat() };
    }
    const start = (step % this.stepsPerEpoch) * this.batchSize;
    return this.current.order.slice(start, start + this.batchSize);
  }
}

/** Cuts a batch into at most `count` passes of near equal size. */
export function intoPasses<Item>(batch: Item[], count: number): Item[][] {
  const passes = Math.min(count, batch.length);
  const edge = (pass: number): number => Math.floor((pass * batch.length) / passes);
  return Array.from({ length: passes }, (_, pass) => batch.slice(edge(pass), edge(pass + 1)));
}
