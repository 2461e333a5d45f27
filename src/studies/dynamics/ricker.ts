import { mean, variance } from '../../stats/summary.js';
import type { CountModel } from './model.js';
import { exp, EXP_SCALE, expOfPlace } from './numerics/fast-math.js';
import { LARGEST_SIZE } from './numerics/negative-binomial.js';
import { drawNormals } from './numerics/normal-draws.js';

// For a block of particles. It is a constant array for speed, as in weights.ts.
const NOISE = new Float64Array(2048);

/** The quick way for a uniform swarm. Returns how many it did: it stops at a particle that is far out. */
function growAlike(block: Float64Array, r: Float64Array, k: Float64Array, sigma: Float64Array): number {
  const { perUnit, zero } = EXP_SCALE;
  const growth = zero + perUnit * Math.log(r[0]!);
  const crowding = perUnit / k[0]!;
  const spread = perUnit * sigma[0]!;
  const end = 2 * zero;
  const count = block.length | 0;
  for (let at = 0; at < count; at++) {
    const place = growth + spread * NOISE[at]! - crowding * block[at]!;
    if (!(place > 0 && place < end)) return at;
    block[at]! *= expOfPlace(place);
  }
  return count;
}

/** P' = r P exp(−P / k + σ ε), where ε is standard normal. The count's mean is φ P. */
export const RICKER: CountModel<'r' | 'k' | 'sigma' | 'phi' | 'psi' | 'P0'> = {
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
        for (let start = 0; start < P.length; start += NOISE.length) {
          const block = P.subarray(start, start + NOISE.length);
          drawNormals(random, NOISE.subarray(0, block.length));
          for (let at = isUniform ? growAlike(block, r, k, sigma) : 0; at < block.length; at++) {
            const own = start + at;
            block[at]! *= r[own]! * exp(sigma[own]! * NOISE[at]! - block[at]! / k[own]!);
          }
        }
        return P;
      },
    };
  },
};
