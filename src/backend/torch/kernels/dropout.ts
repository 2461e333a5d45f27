// Each pass draws one pool of bits, and each mask is a window of it. Within a mask the bits are independent, and so
// are two masks' bits for the same unit. Fresh masks would take a fifth of a step on a CPU, whose generator is
// serial, and a kernel each on a GPU.
import * as tf from '@tensorflow/tfjs';
import { type Random, seededRandom } from '../../../base/random.js';
import { aten, binding, cast, type Handle, release, retain, ScalarType } from '../aten.js';
import { fused } from './fused.js';

/** A pool offers at least this many windows, so that two masks of a pass hardly ever coincide. */
const LEAST_OFFSETS = 2 ** 18;

/** A multiple of 16, which keeps a GPU's loads aligned, and 16 times a prime, so that the offsets are slow to repeat. */
const FIXED_STRIDE = 16 * 257;

function drawOnCpu(size: number, rate: number): Handle {
  // One 64-bit draw gives four 16-bit ones.
  const words = aten('empty.memory_format', [Math.ceil(size / 4)], ScalarType.int64);
  const draws = aten('view.dtype', aten('random_.from', words, -(2 ** 63), null), ScalarType.int16);
  return aten('ge.Scalar', draws, Math.min(Math.round(rate * 2 ** 16), 2 ** 16 - 1) - 2 ** 15);
}

/** Gives tensors of 0 (dropped) and 1 (kept). */
export class Masks {
  private readonly pools = new Map<string, { bits: Handle; size: number; zeros: Handle }>();
  private random: Random = seededRandom(0);
  private drawn = 0;

  /** A graph freezes the windows' offsets, so masks that are `capturable` take fixed ones. */
  constructor(
    private readonly device: string,
    private readonly capturable: boolean,
  ) {}

  seed(seed: number): void {
    binding.seed(this.device, seed);
    this.random = seededRandom(seed);
    this.clear();
  }

  /** The next mask draws a new pool. A graph must hold that draw, or every replay would drop the same units. */
  clear(): void {
    release([...this.pools.values()].flatMap(({ bits, zeros }) => [bits, zeros]));
    this.pools.clear();
    this.drawn = 0;
  }

  /** A mask with the shape and type of `like`, and a zero of that type. */
  draw(like: Handle, rate: number): { mask: Handle; zero: Handle } {
    const [shape, type] = [binding.shape(like), binding.scalarType(like)];
    const size = tf.util.sizeFromShape(shape);
    const key = `${rate}/${type}`;
    let pool = this.pools.get(key);
    if (!pool || pool.size < size + LEAST_OFFSETS) {
      if (pool) release([pool.bits, pool.zeros]);
      const length = size + LEAST_OFFSETS;
      const bits = this.capturable
        ? aten('bernoulli_.float', aten('new_empty', like, [length]), 1 - rate)
        : cast(drawOnCpu(length, rate), type);
      // A GPU's kernel is vectorised only if nothing is broadcast, so there the zeros are as many as the bits.
      const zeros = aten('new_zeros', like, this.capturable ? [length] : []);
      this.pools.set(key, (pool = { bits: retain(bits), size: length, zeros: retain(zeros) }));
    }
    const offset = this.capturable
      ? (this.drawn++ * FIXED_STRIDE) % LEAST_OFFSETS
      : Math.floor(this.random() * (pool.size - size));
    const window = (of: Handle): Handle => aten('view', aten('narrow', of, 0, offset, size), shape);
    return {
      mask: window(pool.bits),
      zero: this.capturable ? window(pool.zeros) : aten('detach', pool.zeros),
    };
  }
}

/** dropout(x), plus `residual` if there is one, in whose precision it then is. */
export function dropout(x: tf.Tensor, rate: number, masks: Masks, residual?: tf.Tensor): tf.Tensor {
  return fused(residual ? [x, residual] : [x], ([given, base]) => {
    const input = cast(given!, binding.scalarType(base ?? given!));
    const { mask, zero } = masks.draw(input, rate);
    const masked = (values: Handle, onto = zero): Handle =>
      aten('addcmul', onto, values, mask, 1 / (1 - rate));
    return {
      output: masked(input, base),
      saved: [mask, zero],
      backward: (gradient) => [() => masked(gradient), () => gradient],
    };
  });
}
