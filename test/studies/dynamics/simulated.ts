// Series from the models' equations and d3's samplers, with none of the product's code.
import { randomBinomial, randomGamma, randomLcg, randomNormal, randomPoisson } from 'd3-random';

type Values = Record<string, number>;

function reported(source: () => number, mean: number, size: number): number {
  return randomPoisson.source(source)(randomGamma.source(source)(size, mean / size)())();
}

export function rickerCounts({ r, k, sigma, phi, psi, P0 }: Values, periods: number, seed = 1): number[] {
  const source = randomLcg(seed);
  const noise = randomNormal.source(source)(0, sigma);
  let P = P0!;
  return Array.from({ length: periods }, () => {
    P *= r! * Math.exp(-P / k! + noise());
    return reported(source, phi! * P, psi!);
  });
}

/** With two Euler steps a period. */
export function sirCounts({ beta, mu, rho, eta, psi, I0, N }: Values, periods: number, seed = 1): number[] {
  const source = randomLcg(seed);
  const leaving = (n: number, rate: number): number =>
    randomBinomial.source(source)(n, 1 - Math.exp(-rate / 2))();
  let [S, I] = [Math.round(eta! * N!), I0!];
  return Array.from({ length: periods }, () => {
    const before = S;
    for (let step = 0; step < 2; step++) {
      const soured = leaving(S, (beta! * I) / N!);
      [S, I] = [S - soured, I + soured - leaving(I, mu!)];
    }
    return reported(source, rho! * (before - S), psi!);
  });
}

/** By month, from January 2000. */
export const monthlyRows = (counts: (number | null)[]): { period: string; negative: number | null }[] =>
  counts.map((negative, at) => ({ period: `${2000 + Math.floor(at / 12)}M${(at % 12) + 1}`, negative }));
