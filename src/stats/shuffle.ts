import type { Random } from '../base/random.js';

/** In place and in linear time, for loops that reorder many items again and again. */
export function reshuffle(items: Int32Array, random: Random): void {
  for (let last = items.length - 1; last > 0; last--) {
    const other = Math.floor(random() * (last + 1));
    const item = items[last]!;
    items[last] = items[other]!;
    items[other] = item;
  }
}
