// Marsaglia and Tsang's ziggurat. d3-random and stdlib take about 8 times as long for a draw, which alone is more
// than a whole step of a particle.
import type { RandomStream } from '../../../stats/random-stream.js';

const TAIL = 4.038849846109505;
const LAYER_AREA = 0.0012263246463530852;
const bell = (x: number): number => Math.exp(-0.5 * x * x);

/** The right edges of 1,024 layers of equal area, from the base up, and then 0. */
const EDGES = new Float64Array(1025);
EDGES.set([LAYER_AREA / bell(TAIL), TAIL]);
for (let layer = 2; layer < 1024; layer++)
  EDGES[layer] = Math.sqrt(-2 * Math.log(LAYER_AREA / EDGES[layer - 1]! + bell(EDGES[layer - 1]!)));
const HEIGHTS = EDGES.map(bell);
const UNITS = EDGES.map((edge) => edge / 2 ** 21);
/** Up to this many units from 0, a place is under the layer above. */
const SURE = new Int32Array(1024).map((_, layer) => EDGES[layer + 1]! / UNITS[layer]!);
const WORDS = new Int32Array(2048);
const DRAWS = new Float64Array(WORDS.length);
const UNSETTLED = new Int32Array(WORDS.length);

/** A word's low 10 bits choose the layer, and the other 22 a signed place in it. */
const placeOf = (word: number): number => ((word >> 10) + 0.5) * UNITS[word & 1023]!;

/** For the 0.4% of words whose place is not under the layer above. */
function settle(random: RandomStream, word: number): number {
  for (; ; word = (random.uniform() * 2 ** 32) | 0) {
    const layer = word & 1023;
    const x = placeOf(word);
    if (Math.abs(x) < EDGES[layer + 1]!) return x;
    while (layer === 0) {
      const beyond = -Math.log(random.uniform()) / TAIL;
      if (-2 * Math.log(random.uniform()) > beyond * beyond) return Math.sign(x) * (TAIL + beyond);
    }
    if (HEIGHTS[layer]! + random.uniform() * (HEIGHTS[layer + 1]! - HEIGHTS[layer]!) < bell(x)) return x;
  }
}

/**
 * Returns how many are left to settle. It steps the stream as `fill` does, since a call in this loop, or a pass
 * before it, would slow all of it.
 */
function placeAll({ state }: RandomStream, count: number): number {
  let a = state[0]!;
  let b = state[1]!;
  let c = state[2]!;
  let d = state[3]!;
  let unsettled = 0;
  for (let at = 0; at < count; at++) {
    const sum = (a + d) | 0;
    const word = (((sum << 7) | (sum >>> 25)) + a) | 0;
    const shifted = b << 9;
    c ^= a;
    d ^= b;
    b ^= c;
    a ^= d;
    c ^= shifted;
    d = (d << 11) | (d >>> 21);
    DRAWS[at] = placeOf(word);
    if ((word ^ (word >> 31)) >> 10 >= SURE[word & 1023]!) {
      WORDS[at] = word;
      UNSETTLED[unsettled++] = at;
    }
  }
  state.set([a, b, c, d]);
  return unsettled;
}

/** Fills `out` with standard normal draws. */
export function drawNormals(random: RandomStream, out: Float64Array): void {
  for (let start = 0; start < out.length; start += WORDS.length) {
    const count = Math.min(WORDS.length, out.length - start);
    for (let index = 0, unsettled = placeAll(random, count); index < unsettled; index++) {
      const at = UNSETTLED[index]!;
      DRAWS[at] = settle(random, WORDS[at]!);
    }
    out.set(DRAWS.subarray(0, count), start);
  }
}
