import * as tf from '@tensorflow/tfjs';
import { type AdamWSlot, type AdamWStep, BETA1, BETA2, EPSILON, NORM_EPSILON } from '../../adamw.js';
import { aten, atenList, binding, float32, type Handle, isHalf, ScalarType, scoped } from '../aten.js';
import { handleOf, type TorchStorage } from '../storage.js';
import { unscaled } from './loss-scale.js';

/** How the optimiser walks over the parameters. */
interface Sweep {
  /** What is done to all gradients before anything else. */
  prepare(gradients: Handle[]): Handle[];
  /** The fp32 norm of each gradient, in any order. */
  norms(gradients: Handle[]): Handle[];
  /** The slots to update in one call. */
  portions(slots: AdamWSlot[]): AdamWSlot[][];
  /** When the working copies are refreshed. */
  narrows: 'each portion' | 'at the end';
  /** Whether to pass over the rows of a table that cannot change. A captured step could not, as their number varies. */
  skipsIdleRows?: boolean;
}

/** Contiguous fp32 gradients, with one call for all those in half precision. */
function widened(gradients: Handle[]): Handle[] {
  const dense = gradients.map((gradient) => aten('contiguous', gradient));
  const wide = dense.map((gradient) =>
    isHalf(gradient) ? aten('empty_like', gradient, ScalarType.float32) : gradient,
  );
  const reduced = dense.filter(isHalf);
  if (reduced.length > 0)
    atenList(
      '_foreach_copy_',
      wide.filter((gradient, index) => gradient !== dense[index]),
      reduced,
    );
  return wide;
}

function narrow(slots: AdamWSlot[]): void {
  const copied = slots.filter(({ master, working }) => working !== master);
  const handles = (part: keyof AdamWSlot): Handle[] => copied.map((slot) => handleOf(slot[part]));
  if (copied.length > 0) atenList('_foreach_copy_', handles('working'), handles('master'));
}

/** On a GPU, launches are what costs. */
export const sweepTogether: Sweep = {
  prepare: widened,
  norms: (gradients) => atenList('_foreach_norm.Scalar', gradients),
  portions: (slots) => [slots],
  narrows: 'at the end',
};

/** On a CPU, memory traffic is: one tensor is widened, updated and narrowed while it is still in the cache. */
const sweepSingly: Sweep = {
  prepare: (gradients) => gradients,
  // Row by row first, since a whole tensor's norm runs on one thread and sums in one long fp32 chain.
  norms: (gradients) =>
    gradients.map((gradient) =>
      aten('linalg_vector_norm', float32(aten('linalg_vector_norm', gradient, 2, [-1]))),
    ),
  portions: (slots) => slots.map((slot) => [slot]),
  narrows: 'each portion',
  skipsIdleRows: true,
};

/** As many weights as fit in a CPU's cache with their moments, as adapters do. */
const FEW_WEIGHTS = 2 ** 22;

export function sweepOnCpu({ groups }: AdamWStep): Sweep {
  const count = groups.flatMap(({ slots }) => slots).reduce((sum, { master }) => sum + master.size, 0);
  return count > FEW_WEIGHTS ? sweepSingly : sweepTogether;
}

/** Only a vocabulary has this many rows. */
const TABLE_ROWS = 2 ** 13;

/** They stay in the cache between being gathered and being put back. */
const ROWS_AT_ONCE = 256;

/**
 * Without decay, AdamW leaves a row as it is until the row first has a gradient, and most words of a vocabulary are
 * not in the data. This gives the other rows, in pieces, unless gathering them would cost more than it saves.
 */
function busyRows({ gradient, secondMoment }: AdamWSlot): Handle[] | undefined {
  const [count, width] = gradient.shape;
  if (!width || count < TABLE_ROWS) return undefined;
  const hasGradient = aten('linalg_vector_norm', handleOf(gradient), 2, [1]);
  const hadGradient = aten('sum.dim_IntList', handleOf(secondMoment), [1]);
  const rows = aten('view', aten('nonzero', aten('logical_or', hasGradient, hadGradient)), [-1]);
  return binding.shape(rows)[0]! < count / 2 ? atenList('split.Tensor', rows, ROWS_AT_ONCE) : undefined;
}

export function adamW(
  { groups, stepNumber, rateFactor, clipNorm, lossScale }: AdamWStep,
  sweep: Sweep,
): tf.Tensor {
  return scoped(() => {
    const slots = groups.flatMap((group) => group.slots);
    const gradients = sweep.prepare(slots.map(({ gradient }) => handleOf(gradient)));
    const gradientOf = new Map(slots.map((slot, index) => [slot, gradients[index]!]));
    const measured = aten('linalg_vector_norm', aten('stack', sweep.norms(gradients)));
    const { norm, scale, overflow } = lossScale
      ? unscaled(measured, handleOf(lossScale))
      : { norm: measured };
    // max(1, (norm + ε) / clipNorm)
    const excess =
      clipNorm > 0
        ? aten('clamp_min', aten('rsub.Scalar', norm, NORM_EPSILON / clipNorm, -1 / clipNorm), 1)
        : undefined;
    // The fused kernel divides the gradients by this, and does nothing after an overflow.
    const divisor = excess && scale ? aten('mul.Tensor', excess, scale) : (excess ?? scale);
    const rates = atenList(
      '_foreach_mul.ScalarList',
      groups.map(() => handleOf(rateFactor)),
      groups.map(({ learningRate }) => learningRate),
    );

    function update(portion: AdamWSlot[], rate: Handle, weightDecay: number): void {
      const handles = (part: keyof AdamWSlot): Handle[] => portion.map((slot) => handleOf(slot[part]));
      const parts = [
        handles('master'),
        widened(portion.map((slot) => gradientOf.get(slot)!)),
        handles('firstMoment'),
        handles('secondMoment'),
      ];
      const apply = (lists: Handle[][]): Handle[] =>
        atenList(
          '_fused_adamw_.tensor_lr',
          ...[...lists, [], portion.map(() => handleOf(stepNumber))],
          ...[rate, BETA1, BETA2, weightDecay, EPSILON, false, false, divisor, overflow],
        );
      const pieces = sweep.skipsIdleRows && weightDecay === 0 ? busyRows(portion[0]!) : undefined;
      if (!pieces) apply(parts);
      for (const rows of pieces ?? []) {
        scoped(() => {
          const gathered = parts.map(([table]) => [aten('index_select', table, 0, rows)]);
          apply(gathered);
          for (const part of [0, 2, 3]) aten('index_copy_', parts[part]![0], 0, rows, gathered[part]![0]);
        });
      }
      if (sweep.narrows === 'each portion') narrow(portion);
    }

    groups.forEach((group, index) => {
      for (const portion of sweep.portions(group.slots))
        scoped(() => update(portion, rates[index]!, group.weightDecay));
    });
    if (sweep.narrows === 'at the end') narrow(slots);
    return (tf.backend() as TorchStorage).toTensor(norm);
  });
}
