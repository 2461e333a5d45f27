import { drawBinomials } from '../../stats/binomial-draws.js';
import { exp } from '../../stats/fast-math.js';
import { LARGEST_SIZE } from '../../stats/negative-binomial.js';
import { mean } from '../../stats/summary.js';
import type { Model } from './model.js';

/** Words move from susceptible (S) to negative (I) to positive. The count is of those that arrive in a period. */
export const SIR: Model<'beta' | 'mu' | 'rho' | 'eta' | 'psi' | 'I0' | 'N'> = {
  title: 'SIR',
  parameters: {
    beta: { meaning: 'rate of turning negative, a period', mayBeZero: true },
    mu: { meaning: 'rate of turning positive, a period', mayBeZero: true },
    rho: { meaning: 'share reported', isShare: true },
    eta: { meaning: 'share susceptible at the start', isShare: true, isInitial: true },
    psi: { meaning: 'size of the negative binomial', largest: LARGEST_SIZE },
    I0: { meaning: 'negative words at the start', isInitial: true },
    N: { meaning: 'words in all', largest: 1e10 },
  },
  reporting: 'rho',
  profiled: 'mu',
  unidentified: () => ['N'],

  guess(counts, periods, choose) {
    const total = Math.ceil(mean(counts) * periods);
    const N = choose('N', 20 * total, 20 * total);
    const eta = choose('eta', 0.3, 0.9);
    // Between nine tenths and a tenth of the susceptible words are used up by the end.
    const rhoAt = (used: number): number => Math.min(0.95, total / (used * eta * N));
    const rho = choose('rho', rhoAt(0.9), rhoAt(0.1));
    const used = Math.min(0.95, total / (rho * eta * N));
    const mu = choose('mu', Math.min(0.5, 2 / periods), Math.min(2, 50 / periods));
    // The rate at which an epidemic uses up that share.
    const fitting = (Math.max(mu, 1 / periods) * -Math.log(1 - used)) / (used * eta);
    const beta = choose('beta', 0.85 * fitting, 1.2 * fitting);
    const early = Math.max(2, (mean(counts.slice(0, 3)) + 1) / (rho * (beta || fitting) * eta));
    return { beta, mu, rho, eta, psi: choose('psi', 1, 30), I0: choose('I0', early / 2, early * 2), N };
  },

  process({ steps, sentiment }, { beta, mu, eta, I0, N }, random) {
    const { length } = beta;
    const column = (): Float64Array => new Float64Array(length);
    const [toNegative, toPositive, soured, sweetened] = [column(), column(), column(), column()];
    const arrivals = column();
    const observed = sentiment === 'negative' ? soured : sweetened;
    const dt = 1 / steps;
    return {
      start() {
        const I = I0.map((value, at) => Math.round(Math.min(N[at]!, Math.max(1, value))));
        return [eta.map((share, at) => Math.round(Math.min(share * N[at]!, N[at]! - I[at]!))), I];
      },
      advance(states) {
        const [S, I] = states as [Float64Array, Float64Array];
        for (let at = 0, rate = NaN, chance = 0; at < length; at++) {
          if (mu[at] !== rate) chance = 1 - exp(-(rate = mu[at]!) * dt);
          toPositive[at] = chance;
        }
        arrivals.fill(0);
        for (let step = 0; step < steps; step++) {
          for (let at = 0; at < length; at++) toNegative[at] = 1 - exp((-beta[at]! * I[at]! * dt) / N[at]!);
          drawBinomials(random, S, toNegative, soured);
          drawBinomials(random, I, toPositive, sweetened);
          for (let at = 0; at < length; at++) {
            S[at]! -= soured[at]!;
            I[at]! += soured[at]! - sweetened[at]!;
            arrivals[at]! += observed[at]!;
          }
        }
        return arrivals;
      },
    };
  },
};
