import { groupBy } from '../base/group-by.js';
import { cut } from '../base/lists.js';
import { seededRandom, shuffled } from '../base/random.js';
import { isJoinable, joinTexts, linksIn } from '../data/batch/join.js';
import { passagesOf } from '../data/batch/shape.js';
import type { Target } from '../data/batch/targets.js';
import type { Config } from '../run/config.js';

/** Batches that are sorted by length together. More would pad less, and repeat more of them from epoch to epoch. */
const POOLED_BATCHES = 16;

/** The same targets, in full batches of like length in random order, and then the remainder. */
function ofLikeLength(order: Target[], batchSize: number, random: () => number): Target[] {
  const inFullBatches = order.length - (order.length % batchSize);
  const batches = cut(order.slice(0, inFullBatches), POOLED_BATCHES * batchSize).flatMap((pool) =>
    cut(
      pool.sort((a, b) => a.passage.ids.length - b.passage.ids.length),
      batchSize,
    ),
  );
  return [...shuffled(batches, random).flat(), ...order.slice(inFullBatches)];
}

/** The entities of each text. By `ids`, which they share even if each has an encoder pass of its own. */
export function byText(targets: Target[]): Target[][] {
  return [...groupBy(targets, ({ passage }) => passage.ids).values()];
}

/**
 * The share of the tokens that an epoch puts in joined texts. With the whole encoder frozen there are none, as its
 * cached output is worth more than the joins.
 */
export function joinedShare({ train, encoder, data }: Config, targets: Target[]): number {
  if (train.join === 0 || encoder.freeze === true) return 0;
  const tokensOf = (texts: Target[][]): number =>
    texts.reduce((sum, entities) => sum + entities[0]!.passage.ids.length, 0);
  const texts = byText(targets);
  const joinable = tokensOf(texts.filter((entities) => isJoinable(entities, data.maxLength)));
  return joinable && (train.join * joinable) / tokensOf(texts);
}

/** The batch of any step, from the seed alone, so that a resumed run needs only its step number. */
export class Batches {
  readonly stepsPerEpoch: number;
  private readonly groups: Target[][];
  /** Empty where no texts are joined. */
  private readonly links: number[];
  private current?: { epoch: number; order: Target[] };

  constructor(
    targets: Target[],
    private readonly batchSize: number,
    private readonly seed: number,
    private readonly config?: Config,
  ) {
    this.groups = byText(targets);
    const joins = config && joinedShare(config, targets) > 0;
    this.links = joins ? linksIn(this.groups.map((entities) => entities[0]!.passage)) : [];
    this.stepsPerEpoch = Math.ceil(targets.length / batchSize);
  }

  /**
   * Texts are shuffled whole, so their entities share an encoder pass unless a batch ends among them. Packing
   * spares the encoder its padding, so grouping by length pays only where the head is all that trains.
   */
  at(step: number): Target[] {
    const epoch = Math.floor(step / this.stepsPerEpoch);
    if (this.current?.epoch !== epoch) {
      const random = seededRandom(this.seed, 'order', epoch);
      const order = this.joined(shuffled(this.groups, random), random).flat();
      const byLength = this.config?.encoder.freeze === true;
      this.current = { epoch, order: byLength ? ofLikeLength(order, this.batchSize, random) : order };
    }
    const start = (step % this.stepsPerEpoch) * this.batchSize;
    return this.current.order.slice(start, start + this.batchSize);
  }

  /** Each text that is drawn waits for the next one, and the pair takes the later one's place. */
  private joined(texts: Target[][], random: () => number): Target[][] {
    const { links, config } = this;
    if (!config || links.length === 0) return texts;
    const result: Target[][] = [];
    let waiting: Target[] | undefined;
    for (const text of texts) {
      if (!isJoinable(text, config.data.maxLength) || random() >= config.train.join) result.push(text);
      else if (!waiting) waiting = text;
      else {
        const link = links[Math.floor(random() * links.length)]!;
        result.push(joinTexts(waiting, text, link, config.model.entityPass === 'separate'));
        waiting = undefined;
      }
    }
    return waiting ? [...result, waiting] : result;
  }
}

/** Cuts a batch into at most `count` passes of near equal size. */
export function intoPasses<Item>(batch: Item[], count: number): Item[][] {
  const passes = Math.min(count, batch.length);
  const edge = (pass: number): number => Math.floor((pass * batch.length) / passes);
  return Array.from({ length: passes }, (_, pass) => batch.slice(edge(pass), edge(pass + 1)));
}

/** Deals whole texts out to `count` ranks, longest first, each to the rank with the fewest tokens so far. */
export function intoShares(targets: Target[], count: number): Target[][] {
  if (count === 1) return [targets];
  const texts = byText(targets).map((entities) => ({
    entities,
    tokens: passagesOf(entities).reduce((sum, { ids }) => sum + ids.length, 0),
  }));
  const shares = Array.from({ length: count }, () => ({ entities: [] as Target[], tokens: 0 }));
  for (const text of texts.sort((a, b) => b.tokens - a.tokens)) {
    const lightest = shares.reduce((least, share) => (share.tokens < least.tokens ? share : least));
    lightest.entities.push(...text.entities);
    lightest.tokens += text.tokens;
  }
  // Back in the batch's order, or the first of a rank's passes would hold all of its long texts.
  return shares.map(({ entities }) => {
    const own = new Set(entities);
    return targets.filter((target) => own.has(target));
  });
}
