import type * as tf from '@tensorflow/tfjs';
import { type Random, seededRandom } from '../../../base/random.js';
import { aten, atenList, binding, cast, type Handle, release, retain, ScalarType } from '../aten.js';
import { fused } from './fused.js';

/** Gives tensors of 0 (dropped) and 1 (kept). */
export interface MaskSource {
  seed(seed: number): void;
  /** A mask with the shape and type of `like`. */
  draw(like: Handle, rate: number): Handle;
}

/** Computes dropout(x), plus `residual` if there is one, and says how a gradient passes through its mask. */
export type Masking = (
  x: Handle,
  rate: number,
  residual?: Handle,
) => { output: Handle; mask: Handle; through(gradient: Handle): Handle };

/** One kernel draws and applies the mask: cheap on a GPU, and a captured graph draws anew at each replay. */
export const maskedFreshly: Masking = (x, rate, residual) => {
  const [dropped, mask] = atenList('native_dropout', x, rate, true) as [Handle, Handle];
  const type = binding.scalarType(x);
  return {
    output: residual ? aten('add.Tensor', residual, dropped) : dropped,
    mask,
    through: (gradient) => aten('native_dropout_backward', cast(gradient, type), mask, 1 / (1 - rate)),
  };
};

export function maskedBy(masks: MaskSource): Masking {
  return (x, rate, residual) => {
    const input = cast(x, binding.scalarType(residual ?? x));
    const mask = masks.draw(input, rate);
    const masked = (values: Handle, base = aten('new_zeros', mask, [])): Handle =>
      aten('addcmul', base, values, mask, 1 / (1 - rate));
    return { output: masked(input, residual), mask, through: masked };
  };
}

export function dropout(x: tf.Tensor, rate: number, masking: Masking, residual?: tf.Tensor): tf.Tensor {
  return fused(residual ? [x, residual] : [x], ([input, base]) => {
    const masked = masking(input!, rate, base);
    return {
      output: masked.output,
      saved: [masked.mask],
      backward: (gradient) => [() => masked.through(gradient), () => gradient],
    };
  });
}

/** A pool offers at least this many windows, so that two masks of a pass hardly ever coincide. */
const LEAST_OFFSETS = 2 ** 18;

/**
 * libtorch's CPU generator is serial, and fresh masks would take a fifth of a step. So each pass draws one
 * pool of bits, and each mask is a window of it at a random offset. Within a mask the bits are independent,
 * and so are two masks' bits for the same unit.
 */
export function pooledMasks(): MaskSource {
  const pools = new Map<string, { bits: Handle; size: number }>();
  let random: Random = seededRandom(0);

  function drawPool(size: number, rate: number, type: ScalarType): Handle {
    // One 64-bit draw gives four 16-bit ones.
    const words = aten('empty.memory_format', [Math.ceil(size / 4)], ScalarType.int64);
    const draws = aten('view.dtype', aten('random_.from', words, -(2 ** 63), null), ScalarType.int16);
    return cast(aten('ge.Scalar', draws, Math.min(Math.round(rate * 2 ** 16), 2 ** 16 - 1) - 2 ** 15), type);
  }

  return {
    seed(seed) {
      binding.seed('cpu', seed);
      random = seededRandom(seed);
      release([...pools.values()].map(({ bits }) => bits));
      pools.clear();
    },
    draw(like, rate) {
      const shape = binding.shape(like);
      const type = binding.scalarType(like);
      const size = shape.reduce((product, length) => product * length, 1);
      const key = `${rate}/${type}`;
      let pool = pools.get(key);
      if (!pool || pool.size < size + LEAST_OFFSETS) {
        if (pool) release([pool.bits]);
        pool = { bits: retain(drawPool(size + LEAST_OFFSETS, rate, type)), size: size + LEAST_OFFSETS };
        pools.set(key, pool);
      }
      const offset = Math.floor(random() * (pool.size - size));
      return aten('view', aten('narrow', pool.bits, 0, offset, size), shape);
    },
  };
}
