import { createHash } from 'node:crypto';
import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { xoroshiro128plus } from 'pure-rand/generator/xoroshiro128plus';

/** Draws from [0, 1). */
export type Random = () => number;

/** A 31-bit seed for one purpose, so that no stream depends on how much another has drawn. */
export function deriveSeed(...parts: (string | number)[]): number {
  return createHash('sha256').update(parts.join('/')).digest().readUInt32LE() >>> 1;
}

export function seededRandom(...parts: (string | number)[]): Random {
  const generator = xoroshiro128plus(deriveSeed(...parts));
  // The first draws of a freshly seeded xoroshiro are correlated with the seed.
  generator.jump();
  return () => uniformFloat64(generator);
}

export function shuffled<Item>(items: readonly Item[], random: Random): Item[] {
  const keys = new Float64Array(items.length).map(() => random());
  return [...items.keys()].sort((a, b) => keys[a]! - keys[b]!).map((place) => items[place]!);
}
