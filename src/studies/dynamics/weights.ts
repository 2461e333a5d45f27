// The particles' weights for one count, and their resampling.
import { exp, logGamma } from '../../stats/fast-math.js';
import { meanPart, sizePart } from '../../stats/negative-binomial.js';

export const MOST_PARTICLES = 1_000_000;
const CELLS = 256;
/** Interpolating errs by an eighth of the second difference: at most 0.1% of the largest weight, of either sign. */
const LARGEST_BEND = 0.008;

// V8 indexes a module's constant arrays faster than others. Their unused pages take no memory.
const HIDDEN = new Float64Array(MOST_PARTICLES);
/** The sum of the weights up to and with each particle. */
const SUMS = new Float64Array(MOST_PARTICLES);
const ANCESTORS = new Int32Array(MOST_PARTICLES + 2);
const BLOCK = 1024;
const STARTS = new Int32Array(BLOCK);
const GATHERED = new Float64Array(BLOCK);
const TABLE = new Float64Array(CELLS + 2);

/** Replaces logs by their numbers over the largest, whose log it returns. What is not a number becomes 0. */
function exponentiate(logs: Float64Array, length: number): number {
  let largest = -Infinity;
  for (let at = 0; at < length; at++) if (logs[at]! > largest) largest = logs[at]!;
  for (let at = 0; at < length; at++) logs[at] = logs[at]! > -Infinity ? exp(logs[at]! - largest) : 0;
  return largest;
}

/** Sets the sums, and returns the log of their unit. */
function oneByOne(count: number, reporting: Float64Array, sizes: Float64Array): number {
  const { length } = sizes;
  for (let at = 0, size = NaN, part = 0; at < length; at++) {
    if (sizes[at] !== size) part = sizePart(count, (size = sizes[at]!));
    SUMS[at] = part;
  }
  for (let at = 0; at < length; at++) SUMS[at]! += meanPart(count, reporting[at]! * HIDDEN[at]!, sizes[at]!);
  const logUnit = exponentiate(SUMS, length);
  for (let at = 0, total = 0; at < length; at++) SUMS[at] = total += SUMS[at]!;
  return logUnit;
}

/** With the same parameters in all, the weight is one curve. Undefined where a table of it would not do. */
function byTable(count: number, length: number, reporting: number, size: number): number | undefined {
  if (length < 4 * CELLS) return undefined;
  let low = HIDDEN[0]!;
  let high = low;
  for (let at = 1; at < length; at++) {
    if (HIDDEN[at]! < low) low = HIDDEN[at]!;
    if (HIDDEN[at]! > high) high = HIDDEN[at]!;
  }
  const width = (high - low) / CELLS;
  if (!(width > 1e-100 && width < 1e100)) return undefined;
  for (let node = 0; node < TABLE.length; node++)
    TABLE[node] = meanPart(count, reporting * (low + node * width), size);
  const logUnit = exponentiate(TABLE, TABLE.length) + sizePart(count, size);
  for (let node = 1; node <= CELLS; node++)
    if (Math.abs(TABLE[node - 1]! - 2 * TABLE[node]! + TABLE[node + 1]!) > LARGEST_BEND) return undefined;
  const cellsPerUnit = 1 / width;
  let total = 0;
  for (let at = 0; at < length; at++) {
    const place = (HIDDEN[at]! - low) * cellsPerUnit;
    const node = place | 0;
    SUMS[at] = total += TABLE[node]! + (place - node) * (TABLE[node + 1]! - TABLE[node]!);
  }
  // Particles that mostly lie in the curve's tails need it exactly.
  return total > 0.02 * length ? logUnit : undefined;
}

/** The count's mean is reporting × hidden. Returns the log of the mean weight: −∞ if no particle could give it. */
export function weigh(
  count: number,
  hidden: Float64Array,
  reporting: Float64Array,
  sizes: Float64Array,
  isUniform: boolean,
): number {
  const { length } = hidden;
  HIDDEN.set(hidden);
  const tabled = isUniform ? byTable(count, length, reporting[0]!, sizes[0]!) : undefined;
  const logUnit = tabled ?? oneByOne(count, reporting, sizes);
  return logUnit - logGamma(count + 1) + Math.log(SUMS[length - 1]! / length);
}

/** Each particle of a block marks where its copies begin. The next overwrites the mark of one that has none. */
function markCopies(first: number, count: number, scale: number, uniform: number): void {
  for (let at = 0; at < count; at++) STARTS[at] = SUMS[first + at - 1]! * scale + uniform;
  for (let at = 0; at < count; at++) ANCESTORS[STARTS[at]!] = first + at;
}

/** A place with no mark has the ancestor of the one before. Returns the block's last. */
function gather(first: number, count: number, ancestor: number): number {
  for (let at = 0; at < count; at++) {
    const mark = ANCESTORS[first + at]!;
    ancestor = mark | (ancestor & ((mark - 1) >> 31));
    GATHERED[at] = HIDDEN[ancestor]!;
  }
  return ancestor;
}

/** Systematic resampling by the last weights, in place, from one uniform draw and with no branch on them. */
export function resample(columns: Float64Array[], uniform: number): void {
  const { length } = columns[0]!;
  const scale = length / SUMS[length - 1]!;
  ANCESTORS.fill(0, 0, length);
  for (let first = 1; first < length; first += BLOCK)
    markCopies(first, Math.min(BLOCK, length - first), scale, uniform);
  for (const column of columns) {
    HIDDEN.set(column);
    for (let first = 0, ancestor = 0; first < length; first += BLOCK) {
      const count = Math.min(BLOCK, length - first);
      ancestor = gather(first, count, ancestor);
      column.set(GATHERED.subarray(0, count), first);
    }
  }
}
