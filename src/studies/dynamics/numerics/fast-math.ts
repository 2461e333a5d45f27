// For loops over particles. V8 calls out to C for each Math.exp and Math.log, but can inline these. They are good
// to 1e-12 of the value for exp, and to about 1e-15 for log. Numbers below 1e-307 are 0.

const tabulate = (length: number, valueAt: (index: number) => number): Float64Array =>
  new Float64Array(length).map((_, index) => valueAt(index));

const BIAS = 1023;
const POWERS_OF_TWO = tabulate(2048, (index) => 2 ** (index - BIAS));
const ROOTS_OF_TWO = tabulate(2048, (index) => 2 ** (index / 2048));
/** The middles of 256 equal parts of [1, 2). */
const MIDDLES = tabulate(256, (index) => 1 + (index + 0.5) / 256);
const INVERSES = MIDDLES.map((middle) => 1 / middle);
const LOGS = MIDDLES.map(Math.log);
const DOUBLE = new Float64Array(1);
const HALVES = new Int32Array(DOUBLE.buffer);

/** For |x| up to 708. x = steps × ln 2 / 2048 + rest: tables give the first part, and a series the rest. */
function expInRange(x: number): number {
  const steps = (x * 2954.639443740597 + 2095104.5) | 0; // offset by 2048 × BIAS, and rounded
  const rest = x - (steps - 2095104) * 3.384507717577858e-4;
  return POWERS_OF_TWO[(steps >> 11) & 2047]! * ROOTS_OF_TWO[steps & 2047]! * (1 + rest + rest * rest * 0.5);
}

export function exp(x: number): number {
  return Math.abs(x) > 708 ? (x > 0 ? Infinity : 0) : expInRange(x);
}

/** The scale of `expOfPlace`: x is at x × perUnit + zero, and places run from 0 to twice zero. */
export const EXP_SCALE = { perUnit: 2048 / Math.LN2, zero: 2048 * BIAS } as const;

/** Quicker than `exp` for a loop that can fold the scale into its own factors. */
export function expOfPlace(place: number): number {
  const steps = place | 0;
  const rest = place - steps;
  // The parabola through 2^(rest / 2048) at 0, 1/2 and 1.
  const series = 1 + rest * (3.384507685266113e-4 + rest * 5.72841557016e-8);
  return POWERS_OF_TWO[(steps >> 11) & 2047]! * ROOTS_OF_TWO[steps & 2047]! * series;
}

/** x = 2^exponent × middle × (1 + rest), where the first two are read from its bits. */
export function log(x: number): number {
  DOUBLE[0] = x;
  const top = HALVES[1]!;
  const exponent = top >> 20;
  if (exponent < 1 || exponent > 2046) return x < 0 ? NaN : x < 1 ? -Infinity : x;
  const part = (top >> 12) & 255;
  const rest = x * POWERS_OF_TWO[2046 - exponent]! * INVERSES[part]! - 1;
  const series = rest - rest * rest * (0.5 - rest * (1 / 3 - rest * (0.25 - rest * 0.2)));
  return (exponent - 1023) * 0.6931471805599453 + LOGS[part]! + series;
}

/** log Γ(x) for x > 0, to about 1e-11 where it is small, by Stirling's series. IF2 needs two for each particle. */
export function logGamma(x: number): number {
  // Γ(x) = Γ(x + 8) / (x (x + 1) … (x + 7)), whose factors pair up.
  const pair = x * (x + 7);
  const shift = x < 8 ? log(pair * (pair + 6) * (pair + 10) * (pair + 12)) : 0;
  const z = x < 8 ? x + 8 : x;
  const inverse = 1 / z;
  const square = inverse * inverse;
  const series = inverse * (1 / 12 - square * (1 / 360 - square * (1 / 1260 - square / 1680)));
  return (z - 0.5) * log(z) - z + 0.9189385332046728 + series - shift;
}
