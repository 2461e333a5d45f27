import { seededRandom } from '../base/random.js';

/** A word as a number strictly between 0 and 1. */
export const toUniform = (word: number): number => (word + 2147483648.5) * 2.3283064365386963e-10;

/** Blackman and Vigna's xoshiro128++, for bits in bulk: its state stays in registers while it fills an array. */
export class RandomStream {
  /** Single draws, from a generator of their own. */
  readonly uniform: () => number;
  readonly state: Int32Array;

  /** The parts name the stream, as for `seededRandom`. */
  constructor(...parts: (string | number)[]) {
    this.uniform = seededRandom(...parts);
    this.state = new Int32Array(4).map(() => this.uniform() * 2 ** 32);
  }

  fill(words: Int32Array, count: number): void {
    const { state } = this;
    let a = state[0]!;
    let b = state[1]!;
    let c = state[2]!;
    let d = state[3]!;
    for (let at = 0; at < count; at++) {
      const sum = (a + d) | 0;
      words[at] = (((sum << 7) | (sum >>> 25)) + a) | 0;
      const shifted = b << 9;
      c ^= a;
      d ^= b;
      b ^= c;
      a ^= d;
      c ^= shifted;
      d = (d << 11) | (d >>> 21);
    }
    state[0] = a;
    state[1] = b;
    state[2] = c;
    state[3] = d;
  }
}
