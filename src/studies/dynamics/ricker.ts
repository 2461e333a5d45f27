import { exp, expInRange } from '../../stats/fast-math.js';
import { LARGEST_SIZE } from '../../stats/negative-binomial.js';
import { drawNormals } from '../../stats/normal-draws.js';
import { mean, variance } from '../../stats/summary.js';
import type { Model } from './model.js';

// For a block of particles. They are constant arrays for speed, as in weights.ts.
const NOISE = new Float64Array(1024);
const NEXT = new Float64Array(NOISE.length);

/** The quick way for a uniform swarm. Returns how many it did: it stops at a particle that is far out. */
function growAlike(count: number, r: Float64Array, k: Float64Array, sigma: Float64Array): number {
  const growth = r[0]!;
  const crowding = 1 / k[0]!;
  const spread = sigma[0]!;
  for (let at = 0; at < count; at++) {
    const change = spread * NOISE[at]! - crowding * NEXT[at]!;
    if (change * change > 700 * 700) return at;
    NEXT[at]! *= growth * expInRange(change);
  }
  return count;
}

/** P' = r P exp(−P / k + σ ε), where ε is standard normal. The count's mean is φ P. */
export const RICKER: Model<'r' | 'k' | 'sigma' | 'phi' | 'psi' | 'P0'> = {
  title: 'Ricker',
  parameters: {
    r: { meaning: 'growth factor, a period' },
    k: { meaning: 'scale of crowding' },
    sigma: { meaning: 'process noise, on the log scale', mayBeZero: true },
    phi: { meaning: 'words counted for a unit of P' },
    psi: { meaning: 'size of the negative binomial', largest: LARGEST_SIZE },
    P0: { meaning: 'P at the start', isInitial: true },
  },
  reporting: 'phi',
  profiled: 'r',
  // Only φ k and P0 / k bear on the counts.
  unidentified: (fixed) => ('k' in fixed ? [] : ['phi']),

  guess(counts, _, choose, fixed) {
    const r = choose('r', 1.1, 5);
    // P settles around k log r.
    const scale = mean(counts) / Math.max(0.1, Math.log(r));
    const unit = fixed.k === undefined ? 1 : scale / fixed.k;
    const phi = choose('phi', unit, unit);
    const k = choose('k', scale / phi / 1.5, (1.5 * scale) / phi);
    const spread = Math.max(0.05, Math.sqrt(variance(counts.map((count) => Math.log(count + 1)))));
    const sigma = choose('sigma', spread / 4, spread);
    const psi = choose('psi', 1 / spread ** 2, 30 / spread ** 2);
    const first = (counts[0]! + 1) / phi;
    return { r, k, sigma, phi, psi, P0: choose('P0', first / 2, first * 2) };
  },

  process(_, { r, k, sigma, P0 }, random, isUniform) {
    return {
      start: () => [P0.slice()],
      advance(states) {
        const P = states[0]!;
        for (let start = 0; start < P.length; start += NEXT.length) {
          const count = Math.min(NEXT.length, P.length - start);
          drawNormals(random, NOISE.subarray(0, count));
          NEXT.set(P.subarray(start, start + count));
          for (let at = isUniform ? growAlike(count, r, k, sigma) : 0; at < count; at++) {
            const own = start + at;
            NEXT[at]! *= r[own]! * exp(sigma[own]! * NOISE[at]! - NEXT[at]! / k[own]!);
          }
          P.set(NEXT.subarray(0, count), start);
        }
        return P;
      },
    };
  },
};
