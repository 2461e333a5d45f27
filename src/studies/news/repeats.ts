import { hash } from 'node:crypto';

/** Remembers each row's key as 64 bits of its hash: 16 bytes a row in all, where a Set of texts would hold the file. */
export class RepeatFinder {
  private readonly hashes: Uint32Array;
  /** Open addressing, never over half full. A slot holds a row plus 1. */
  private readonly slots: Uint32Array;

  constructor(rows: number) {
    this.hashes = new Uint32Array(2 * rows);
    this.slots = new Uint32Array(2 * rows + 1);
  }

  /** The first row that had this key, which is `row` itself if none did. */
  firstWith(key: string, row: number): number {
    const { hashes, slots } = this;
    const digest = hash('sha1', key);
    const [high, low] = [parseInt(digest.slice(0, 8), 16), parseInt(digest.slice(8, 16), 16)];
    let slot = low % slots.length;
    for (; slots[slot] !== 0; slot = (slot + 1) % slots.length) {
      const earlier = slots[slot]! - 1;
      if (hashes[2 * earlier] === high && hashes[2 * earlier + 1] === low) return earlier;
    }
    slots[slot] = row + 1;
    hashes[2 * row] = high;
    hashes[2 * row + 1] = low;
    return row;
  }
}
