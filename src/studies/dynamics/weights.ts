// The particles' weights for one count, and their resampling.
import { exp, logGamma } from './numerics/fast-math.js';
import { meanPart, sizePart } from './numerics/negative-binomial.js';

export const MOST_PARTICLES = 1_000_000;
/** With fewer particles, a table saves too little. */
const FEWEST_TABLED = 1024;
/** A parabola's error falls as the cube of a cell's width, so tables keep ahead of their tolerance. */
const cellsFor = (particles: number): number => Math.ceil(1.5 * Math.sqrt(particles));
/** A second try has this many times the cells. */
const FINER = 3;
const MOST_CELLS = FINER * cellsFor(MOST_PARTICLES) + 1;

// V8 indexes a module's constant arrays faster than others. Their unused pages take no memory.
const HIDDEN = new Float64Array(MOST_PARTICLES);
/** The sum of the weights up to and with each particle. */
const SUMS = new Float64Array(MOST_PARTICLES);
const ANCESTORS = new Int32Array(MOST_PARTICLES + 2);
/** The weight at each cell's edges and middle. One more cell holds the top of the range. */
const NODES = new Float64Array(2 * MOST_CELLS + 1);
/** Each cell's parabola. */
const LEVELS = new Float64Array(MOST_CELLS);
const SLOPES = new Float64Array(MOST_CELLS);
const BENDS = new Float64Array(MOST_CELLS);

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

/** Of every sixteenth particle. The few beyond it are weighed exactly, and do not stretch the table. */
function usualRange(length: number): [low: number, high: number] {
  let low = HIDDEN[0]!;
  let high = low;
  for (let at = 0; at < length; at += 16) {
    if (HIDDEN[at]! < low) low = HIDDEN[at]!;
    if (HIDDEN[at]! > high) high = HIDDEN[at]!;
  }
  return [low, high];
}

/** Lays a parabola through each cell's nodes. Returns about their largest error, from the third differences. */
function fitParabolas(first: number, cells: number): number {
  let error = 0;
  for (let cell = first; cell <= cells; cell++) {
    const left = NODES[2 * cell]!;
    const middle = NODES[2 * cell + 1]!;
    const right = NODES[2 * cell + 2]!;
    // Bézier's control point. With none below 0, no weight is.
    const control = 2 * middle - (left + right) / 2;
    const lift = control < 0 ? -control : 0;
    LEVELS[cell] = left;
    SLOPES[cell] = 2 * (control + lift - left);
    BENDS[cell] = left + right - 2 * (control + lift);
    const third = cell < cells ? NODES[2 * cell + 3]! - 3 * right + 3 * middle - left : 0;
    error = Math.max(error, Math.abs(third) / 15 + lift / 2);
  }
  return error;
}

const sumBefore = (at: number): number => (at > 0 ? SUMS[at - 1]! : 0);

/** Returns where it stopped: at the end, or at a particle that is outside the table. */
function sumParabolas(
  from: number,
  length: number,
  low: number,
  width: number,
  first: number,
  cells: number,
): number {
  const cellsPerUnit = 1 / width;
  const end = cells + 1;
  for (let at = from, total = sumBefore(from); at < length; at++) {
    const place = (HIDDEN[at]! - low) * cellsPerUnit;
    if (!(place >= first && place < end)) return at;
    const cell = place | 0;
    const rest = place - cell;
    SUMS[at] = total += LEVELS[cell]! + rest * (SLOPES[cell]! + rest * BENDS[cell]!);
  }
  return length;
}

/** With the same parameters in all, the weight is one curve. Undefined where a table of it would not do. */
function byTable(count: number, length: number, reporting: number, size: number): number | undefined {
  if (length < FEWEST_TABLED) return undefined;
  const [low, high] = usualRange(length);
  if (!(high - low > 1e-100 && high - low < 1e100)) return undefined;
  for (let cells = cellsFor(length); cells <= FINER * cellsFor(length); cells *= FINER) {
    const width = (high - low) / cells;
    const nodes = 2 * cells + 3;
    for (let node = 0; node < nodes; node++)
      NODES[node] = meanPart(count, reporting * (low + (node * width) / 2), size);
    const largest = exponentiate(NODES, nodes);
    // The curve has a pole where the mean is −size. A cell near that is too sharp for a parabola, and is left out.
    const first = reporting * low + size < reporting * width ? 1 : 0;
    const error = fitParabolas(first, cells);
    for (let at = 0; (at = sumParabolas(at, length, low, width, first, cells)) < length; at++)
      SUMS[at] = sumBefore(at) + exp(meanPart(count, reporting * HIDDEN[at]!, size) - largest);
    const average = SUMS[length - 1]! / length;
    // All the errors together must be less than one average particle's weight, however far in the tail they lie.
    if (error * length < average && average < Infinity) return largest + sizePart(count, size);
  }
  return undefined;
}

/** The count's mean is reporting × hidden. Returns the log of the mean weight: −∞ if no particle could give it. */
export function weigh(
  count: number,
  hidden: Float64Array,
  reporting: Float64Array,
  sizes: Float64Array,
  isUniform: boolean,
): number {
  // Loops are quicker where V8 knows that their end is a 32-bit integer.
  const length = hidden.length | 0;
  HIDDEN.set(hidden);
  const tabled = isUniform ? byTable(count, length, reporting[0]!, sizes[0]!) : undefined;
  const logUnit = tabled ?? oneByOne(count, reporting, sizes);
  return logUnit - logGamma(count + 1) + Math.log(SUMS[length - 1]! / length);
}

/** Each particle marks where its copies begin. The next overwrites the mark of one that has none. */
function markCopies(length: number, uniform: number): void {
  const scale = length / SUMS[length - 1]!;
  let at = 1;
  // Four at a time, since so short a loop would spend much of its time on itself.
  for (; at + 3 < length; at += 4) {
    const first = (SUMS[at - 1]! * scale + uniform) | 0;
    const second = (SUMS[at]! * scale + uniform) | 0;
    const third = (SUMS[at + 1]! * scale + uniform) | 0;
    const fourth = (SUMS[at + 2]! * scale + uniform) | 0;
    ANCESTORS[first] = at;
    ANCESTORS[second] = at + 1;
    ANCESTORS[third] = at + 2;
    ANCESTORS[fourth] = at + 3;
  }
  for (; at < length; at++) ANCESTORS[(SUMS[at - 1]! * scale + uniform) | 0] = at;
}

/** A place with no mark has the ancestor of the one before. The weights are spent, so their array takes the copies. */
function gather(length: number): void {
  for (let at = 0, ancestor = 0; at < length; at++) {
    const mark = ANCESTORS[at]!;
    ancestor = mark | (ancestor & ((mark - 1) >> 31));
    SUMS[at] = HIDDEN[ancestor]!;
  }
}

/** Systematic resampling by the last weights, in place, from one uniform draw and with no branch on them. */
export function resample(columns: Float64Array[], uniform: number): void {
  const length = columns[0]!.length | 0;
  ANCESTORS.fill(0, 0, length);
  markCopies(length, uniform);
  for (let at = 0; at < columns.length; at++) {
    HIDDEN.set(columns[at]!);
    gather(length);
    columns[at]!.set(SUMS.subarray(0, length));
  }
}
