import betainc from '@stdlib/math-base-special-betainc';
import gammainc from '@stdlib/math-base-special-gammainc';

/** The chance of an F at least this large. */
export function fPValue(statistic: number, numeratorDf: number, denominatorDf: number): number {
  const share = denominatorDf / (denominatorDf + numeratorDf * statistic);
  return betainc(share, denominatorDf / 2, numeratorDf / 2);
}

/** Two-sided. */
export const tPValue = (statistic: number, df: number): number => fPValue(statistic ** 2, 1, df);

export const chiSquaredPValue = (statistic: number, df: number): number =>
  gammainc(statistic / 2, df / 2, true, true);
