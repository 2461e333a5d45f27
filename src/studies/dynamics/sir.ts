import { mean } from '../../stats/summary.js';
import type { CountModel } from './model.js';
import { drawBinomials } from './numerics/binomial-draws.js';
import { exp } from './numerics/fast-math.js';
import { LARGEST_SIZE } from './numerics/negative-binomial.js';
import type { RandomStream } from '../../stats/random-stream.js';

// For a block of particles. They are constant arrays for speed, as in weights.ts.
const BLOCK = 1024;
const column = (): Float64Array => new Float64Array(BLOCK);
const [S, I, ARRIVALS] = [column(), column(), column()];
/** β dt / N, and each word's chance of moving in a step. */
const [CONTACT, TO_NEGATIVE, TO_POSITIVE] = [column(), column(), column()];
const [SOURED, SWEETENED] = [column(), column()];

function eulerStep(random: RandomStream, count: number, isNegativeCounted: boolean): void {
  for (let at = 0; at < count; at++) TO_NEGATIVE[at] = 1 - exp(-CONTACT[at]! * I[at]!);
  drawBinomials(random, S, TO_NEGATIVE, SOURED.subarray(0, count));
  drawBinomials(random, I, TO_POSITIVE, SWEETENED.subarray(0, count));
  for (let at = 0; at < count; at++) {
    S[at]! -= SOURED[at]!;
    I[at]! += SOURED[at]! - SWEETENED[at]!;
    ARRIVALS[at]! += isNegativeCounted ? SOURED[at]! : SWEETENED[at]!;
  }
}

/** Words move from susceptible (S) to negative (I) to positive. The count is of those that arrive in a period. */
export const SIR: CountModel<'beta' | 'mu' | 'rho' | 'eta' | 'psi' | 'I0' | 'N'> = {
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

  process({ steps, sentiment }, { beta, mu, eta, I0, N }, random, isUniform) {
    const arrivals = new Float64Array(beta.length);
    return {
      start() {
        const negative = I0.map((value, at) => Math.round(Math.min(N[at]!, Math.max(1, value))));
        return [
          eta.map((share, at) => Math.round(Math.min(share * N[at]!, N[at]! - negative[at]!))),
          negative,
        ];
      },
      advance(states) {
        const [susceptible, negative] = states as [Float64Array, Float64Array];
        for (let start = 0; start < arrivals.length; start += BLOCK) {
          const count = Math.min(BLOCK, arrivals.length - start);
          for (let at = 0; at < count && (start === 0 || !isUniform); at++) {
            CONTACT[at] = beta[start + at]! / (steps * N[start + at]!);
            TO_POSITIVE[at] = 1 - exp(-mu[start + at]! / steps);
          }
          S.set(susceptible.subarray(start, start + count));
          I.set(negative.subarray(start, start + count));
          ARRIVALS.fill(0);
          for (let step = 0; step < steps; step++) eulerStep(random, count, sentiment === 'negative');
          susceptible.set(S.subarray(0, count), start);
          negative.set(I.subarray(0, count), start);
          arrivals.set(ARRIVALS.subarray(0, count), start);
        }
        return arrivals;
      },
    };
  },
};
