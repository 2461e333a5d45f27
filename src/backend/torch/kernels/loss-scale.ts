import { aten, float32, type Handle } from '../aten.js';

/** The scale doubles over this many steps with no overflow. It grows a little at each, so that no count is kept. */
const DOUBLING_STEPS = 1000;

interface Unscaled {
  /** Of the true gradient, or 0 if the step is to be skipped. */
  norm: Handle;
  /** What the gradients were multiplied by. */
  scale?: Handle;
  /** 1 if the step is to be skipped, else 0. */
  overflow?: Handle;
}

/**
 * Judges a step by the norm of its scaled gradient, and moves `lossScale` on for the next: halved after an overflow,
 * and otherwise raised. It all stays on the device, so it can be captured.
 */
export function unscaled(scaledNorm: Handle, lossScale: Handle): Unscaled {
  const scale = aten('clone', lossScale);
  // A gradient that is not finite even unscaled has diverged. Its norm is left for the log to stop the run.
  const skipped = aten(
    'logical_and',
    aten('logical_not', aten('isfinite', scaledNorm)),
    aten('gt.Scalar', scale, 1),
  );
  aten(
    'mul_.Tensor',
    lossScale,
    aten('masked_fill_.Scalar', aten('full_like', scale, 2 ** (1 / DOUBLING_STEPS)), skipped, 0.5),
  );
  return {
    norm: aten('masked_fill_.Scalar', aten('div.Tensor', scaledNorm, scale), skipped, 0),
    scale,
    overflow: float32(skipped),
  };
}
