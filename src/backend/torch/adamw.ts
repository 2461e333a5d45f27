import * as tf from '@tensorflow/tfjs';
import { type AdamWSlot, type AdamWStep, BETA1, BETA2, EPSILON, NORM_EPSILON } from '../adamw.js';
import { aten, atenList, binding, float32, type Handle, ScalarType, scoped } from './aten.js';
import { handleOf, type TorchStorage } from './storage.js';

/** How the optimiser walks over the parameters. */
interface Sweep {
  /** The fp32 norm of each gradient, in any order. */
  norms(gradients: Handle[]): Handle[];
  /** The slots to update in one call. */
  portions(slots: AdamWSlot[]): AdamWSlot[][];
}

const isReduced = (tensor: Handle): boolean => binding.scalarType(tensor) === ScalarType.bfloat16;

/** Contiguous fp32 gradients, with one call for all the bf16 ones. */
function widened(gradients: Handle[]): Handle[] {
  const dense = gradients.map((gradient) => aten('contiguous', gradient));
  const wide = dense.map((gradient) =>
    isReduced(gradient) ? aten('empty_like', gradient, ScalarType.float32) : gradient,
  );
  const reduced = dense.filter(isReduced);
  if (reduced.length > 0)
    atenList(
      '_foreach_copy_',
      wide.filter((gradient, index) => gradient !== dense[index]),
      reduced,
    );
  return wide;
}

/** On a GPU, launches are what costs. */
export const sweepTogether: Sweep = {
  // A list of mixed types would take a kernel for each tensor.
  norms: (gradients) =>
    [gradients.filter(isReduced), gradients.filter((gradient) => !isReduced(gradient))].flatMap((alike) =>
      alike.length > 0 ? atenList('_foreach_norm.Scalar', alike, 2, ScalarType.float32) : [],
    ),
  portions: (slots) => [slots],
};

/** On a CPU, memory traffic is: one tensor is widened, updated and narrowed while it is still in the cache. */
export const sweepSingly: Sweep = {
  // Row by row first, since a whole tensor's norm runs on one thread and sums in one long fp32 chain.
  norms: (gradients) =>
    gradients.map((gradient) =>
      aten('linalg_vector_norm', float32(aten('linalg_vector_norm', gradient, 2, [-1]))),
    ),
  portions: (slots) => slots.map((slot) => [slot]),
};

export function adamW({ groups, stepNumber, rateFactor, clipNorm }: AdamWStep, sweep: Sweep): tf.Tensor {
  return scoped(() => {
    const gradients = groups.flatMap(({ slots }) => slots.map(({ gradient }) => handleOf(gradient)));
    const norm = aten('linalg_vector_norm', aten('stack', sweep.norms(gradients)));
    // The fused kernel divides the gradients by this.
    const excess =
      clipNorm > 0
        ? aten('clamp_min', aten('div.Scalar', aten('add.Scalar', norm, NORM_EPSILON), clipNorm), 1)
        : null;

    for (const { slots, learningRate, weightDecay } of groups) {
      const rate = aten('mul.Scalar', handleOf(rateFactor), learningRate);
      for (const portion of sweep.portions(slots)) {
        scoped(() => {
          const handles = (part: keyof AdamWSlot, from = portion): Handle[] =>
            from.map((slot) => handleOf(slot[part]));
          atenList(
            '_fused_adamw_.tensor_lr',
            handles('master'),
            widened(handles('gradient')),
            handles('firstMoment'),
            handles('secondMoment'),
            [],
            portion.map(() => handleOf(stepNumber)),
            ...[rate, BETA1, BETA2, weightDecay, EPSILON, false, false, excess],
          );
          const copied = portion.filter(({ master, working }) => working !== master);
          if (copied.length > 0)
            atenList('_foreach_copy_', handles('working', copied), handles('master', copied));
        });
      }
    }
    return (tf.backend() as TorchStorage).toTensor(norm);
  });
}
