import { mean, variance } from '../../stats/summary.js';
import { dot } from '../../stats/vectors.js';

export const DAYS_A_YEAR = 252;

/** Of the series' mean, by Newey and West (1987), with their usual 4 (T / 100)^(2/9) lags. The series has a mean of 0. */
function errorOfMean(series: Float64Array): number {
  const lags = Math.floor(4 * (series.length / 100) ** (2 / 9));
  let total = dot(series, series);
  for (let lag = 1; lag <= lags; lag++)
    total += 2 * (1 - lag / (lags + 1)) * dot(series.subarray(lag), series);
  return Math.sqrt(total) / series.length;
}

/** The yearly ratio of daily returns. Its error is Lo's (2002), which allows for skew, fat tails and autocorrelation. */
export function sharpeOf(changes: number[]): { sharpe: number | null; sharpeSe: number | null } {
  const [centre, spread, { length }] = [mean(changes), variance(changes), changes];
  if (!(spread > 0)) return { sharpe: null, sharpeSe: null };
  const deviation = Math.sqrt((spread * (length - 1)) / length);
  // What each day adds to the ratio, through the mean and through the deviation.
  const influences = Float64Array.from(changes, (change) => {
    const score = (change - centre) / deviation;
    return score - (centre / deviation / 2) * (score ** 2 - 1);
  });
  return {
    sharpe: centre * Math.sqrt(DAYS_A_YEAR / spread),
    sharpeSe: errorOfMean(influences) * Math.sqrt(DAYS_A_YEAR),
  };
}
