// Exact binomial draws, each with its own n and p: by inversion for a small mean, and otherwise by Hörmann's
// transformed rejection (BTRS). Each stage is a pass over the draws that still need it, since a wrongly predicted
// branch costs more than a stage does. d3-random and stdlib take 5 to 35 times as long.
import { exp, log, logGamma } from './fast-math.js';
import { type RandomStream, toUniform } from '../../../stats/random-stream.js';

/** Rejection holds from this mean up. */
const LARGE_MEAN = 10;
/** Under that mean, the chance of a draw this large is below 1e-24. */
const LARGEST_INVERTED = 63;
const RECIPROCALS = new Float64Array(LARGEST_INVERTED + 1).map((_, k) => 1 / k);
const LOG_FACTORIALS = new Float64Array(4096).map((_, k) => logGamma(k + 1));

// Working space for a block of draws. V8 indexes a module's constant arrays faster than others.
const BLOCK = 1024;
const N = new Float64Array(BLOCK);
/** The smaller of the chances of success and of failure. */
const P = new Float64Array(BLOCK);
const DRAWS = new Float64Array(BLOCK);
const WORDS = new Int32Array(2 * BLOCK);
/** Places in the block: of the draws of failures, of those by inversion, and of those not yet accepted. */
const FLIPPED = new Int32Array(BLOCK);
const SMALL = new Int32Array(BLOCK);
const PENDING = new Int32Array(BLOCK);
/** For each pending point: its height, with the mass at the mode as 1, and what is known of it. */
const HEIGHTS = new Float64Array(BLOCK);
const VERDICTS = new Int32Array(BLOCK);

const logFactorial = (k: number): number =>
  k < 4096 ? LOG_FACTORIALS[k | 0]! : (k + 0.5) * log(k) - k + 0.9189385332046728 + 1 / (12 * k);

/** The log of the mass at a draw over the mass at the mode. */
function logMassRatio(at: number): number {
  const n = N[at]!;
  const p = P[at]!;
  const k = DRAWS[at]!;
  if (k < 0 || k > n) return -Infinity;
  const mode = Math.floor((n + 1) * p);
  const ways = logFactorial(mode) + logFactorial(n - mode) - logFactorial(k) - logFactorial(n - k);
  return ways + (k - mode) * log(p / (1 - p));
}

function invert(random: RandomStream, count: number): void {
  random.fill(WORDS, count);
  for (let index = 0; index < count; index++) {
    const at = SMALL[index]!;
    HEIGHTS[index] = exp(N[at]! * log(1 - P[at]!));
  }
  for (let index = 0; index < count; index++) {
    const at = SMALL[index]!;
    const odds = P[at]! / (1 - P[at]!);
    let untried = N[at]!;
    let mass = HEIGHTS[index]!;
    let rest = toUniform(WORDS[index]!) - mass;
    let k = 0;
    // Three terms at a time, with no branch between them.
    for (let term = 0; rest > 0 && term < LARGEST_INVERTED; term += 3) {
      rest -= mass *= untried-- * odds * RECIPROCALS[term + 1]!;
      k += 1 + +(rest > 0);
      rest -= mass *= untried-- * odds * RECIPROCALS[term + 2]!;
      k += +(rest > 0);
      rest -= mass *= untried-- * odds * RECIPROCALS[term + 3]!;
    }
    DRAWS[at] = k > N[at]! ? N[at]! : k;
  }
}

/** Draws a point under the hat for each pending place. Its verdict is 0 in the box that is surely accepted. */
function propose(random: RandomStream, count: number): void {
  random.fill(WORDS, 2 * count);
  for (let index = 0; index < count; index++) {
    const at = PENDING[index]!;
    const p = P[at]!;
    const mean = N[at]! * p;
    const spread = Math.sqrt(mean * (1 - p));
    const b = 1.15 + 2.53 * spread;
    const u = toUniform(WORDS[2 * index]!) - 0.5;
    const v = toUniform(WORDS[2 * index + 1]!);
    const margin = 0.5 - Math.abs(u);
    const bend = (-0.0873 + 0.0248 * b + 0.01 * p) / margin;
    DRAWS[at] = Math.floor((2 * bend + b) * u + mean + 0.5);
    HEIGHTS[index] = (v * (2.83 * b + 5.1) * spread * margin) / (b * (bend + b * margin));
    VERDICTS[index] = +(margin < 0.07) | +(v * b > 0.92 * b - 4.2);
  }
}

/** By Kachitvichyanukul and Schmeiser's bounds on the mass: 0 for a point under it, 1 above, and more if unsure. */
function judgeByBounds(count: number): void {
  for (let index = 0; index < count; index++) {
    const at = PENDING[index]!;
    const n = N[at]!;
    const p = P[at]!;
    const gap = Math.abs(DRAWS[at]! - Math.floor((n + 1) * p));
    const precision = 1 / (n * p * (1 - p));
    const slack = gap * precision * ((gap * (gap * (1 / 3) + 0.625) + 1 / 6) * precision + 0.5);
    const excess = log(HEIGHTS[index]!) + 0.5 * gap * gap * precision;
    const isUnsure = +(Math.abs(excess) <= slack) | +((gap + 1) * precision >= 0.5);
    VERDICTS[index] = +(excess > 0) | (isUnsure << 1);
  }
}

function judgeUnsure(count: number): void {
  for (let index = 0; index < count; index++)
    if (VERDICTS[index]! > 1) VERDICTS[index] = +(log(HEIGHTS[index]!) > logMassRatio(PENDING[index]!));
}

/** Returns how many are still pending. */
function dropAccepted(count: number): number {
  let kept = 0;
  for (let index = 0; index < count; index++) {
    PENDING[kept] = PENDING[index]!;
    HEIGHTS[kept] = HEIGHTS[index]!;
    kept += VERDICTS[index]!;
  }
  return kept;
}

/** Fills `out`, each entry with the successes in that entry's trials. */
export function drawBinomials(
  random: RandomStream,
  trials: Float64Array,
  chances: Float64Array,
  out: Float64Array,
): void {
  for (let start = 0; start < out.length; start += BLOCK) {
    const count = Math.min(BLOCK, out.length - start);
    N.set(trials.subarray(start, start + count));
    P.set(chances.subarray(start, start + count));
    let pending = 0;
    let flipped = 0;
    for (let at = 0; at < count; at++) {
      if (P[at]! > 0.5) {
        P[at] = 1 - P[at]!;
        FLIPPED[flipped++] = at;
      }
      if (N[at]! * P[at]! >= LARGE_MEAN) PENDING[pending++] = at;
      else SMALL[at - pending] = at;
    }
    invert(random, count - pending);
    while (pending > 0) {
      propose(random, pending);
      pending = dropAccepted(pending);
      judgeByBounds(pending);
      judgeUnsure(pending);
      pending = dropAccepted(pending);
    }
    for (const at of FLIPPED.subarray(0, flipped)) DRAWS[at] = N[at]! - DRAWS[at]!;
    out.set(DRAWS.subarray(0, count), start);
  }
}
