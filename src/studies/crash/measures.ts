import { Basis } from '../../stats/basis.js';
import { covariance } from '../../stats/correlation.js';
import { mean, variance } from '../../stats/summary.js';
import { norm } from '../../stats/vectors.js';

export interface Measures {
  crash: 0 | 1;
  ncskew: number;
  /** Null with under two returns on either side of the mean. */
  duvol: number | null;
  /** The mean and the standard deviation of W. */
  ret: number;
  sigma: number;
}

/** The normal distribution's 0.1% tail. */
const CRASH_DEVIATIONS = 3.09;
/** Of a return. Less is the rounding of adjusted prices. */
export const ROUNDING = 1e-6;

/** What is left of `outcome` after least squares on a constant and the `regressors`. */
export function residualsOf(outcome: Float64Array, regressors: Float64Array[]): Float64Array {
  const basis = new Basis();
  for (const column of [new Float64Array(outcome.length).fill(1), ...regressors])
    basis.add(column, 1e-9 * norm(column));
  return basis.project(outcome).residuals;
}

/** From the firm-specific returns W of one period. */
export function measuresOf(specific: Float64Array): Measures {
  const n = specific.length;
  const [ret, sigma] = [mean(specific), Math.sqrt(variance(specific))];
  const up = { count: 0, squares: 0 };
  const down = { count: 0, squares: 0 };
  let cubes = 0;
  for (const w of specific) {
    const side = w < ret ? down : up;
    side.count++;
    side.squares += w * w;
    cubes += w * w * w;
  }
  const duvol = Math.log(((up.count - 1) * down.squares) / ((down.count - 1) * up.squares));
  return {
    crash: specific.some((w) => w <= ret - CRASH_DEVIATIONS * sigma) ? 1 : 0,
    ncskew: (-n * (n - 1) ** 1.5 * cubes) / ((n - 1) * (n - 2) * (up.squares + down.squares) ** 1.5),
    duvol: Number.isFinite(duvol) ? duvol : null,
    ret,
    sigma,
  };
}

const FEWEST_KV_DAYS = 15;

/** Kim and Verrecchia's slope, from one period's daily returns and volumes. Either may be NaN. */
export function kvIndex(returns: number[], volumes: number[]): number | null {
  const usual = mean(volumes.filter((volume) => volume > 0));
  const [sizes, turnovers]: [number[], number[]] = [[], []];
  returns.forEach((change, day) => {
    if (!(Math.abs(change) > ROUNDING && volumes[day]! > 0)) return;
    sizes.push(Math.log(Math.abs(change)));
    turnovers.push(volumes[day]! / usual - 1);
  });
  const spread = variance(turnovers);
  return sizes.length >= FEWEST_KV_DAYS && spread > 1e-20 ? covariance(turnovers, sizes) / spread : null;
}
