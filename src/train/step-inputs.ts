import * as tf from '@tensorflow/tfjs';
import { groupBy } from '../base/group-by.js';
import { type HostTensor, mapTensors } from '../data/batch/batch.js';
import type { ModelInputs } from '../models/inputs.js';

/** All that differs from one step to the next. */
export interface StepInputs<Value = tf.Tensor> {
  /** Each holds the inputs of the loss's terms too. */
  passes: ModelInputs<Value>[];
  schedule: Record<'stepNumber' | 'rateFactor', Value>;
}

/** What a backward pass gives. */
export type Differentiated = {
  /** The value of each of the loss's terms. */
  losses: tf.Tensor;
  /** One for each weight that is trained. */
  gradients: tf.Tensor[];
};

/** The integer tensors and the float ones. */
function byType({ passes, schedule }: StepInputs<HostTensor>): HostTensor[][] {
  const all = [...passes, schedule].flatMap((tensors) => Object.values<HostTensor>({ ...tensors }));
  return [...groupBy(all, ({ values }) => values.constructor).values()];
}

function endToEnd(alike: HostTensor[]): HostTensor['values'] {
  const size = alike.reduce((sum, { values }) => sum + values.length, 0);
  const buffer = alike[0]!.values instanceof Int32Array ? new Int32Array(size) : new Float32Array(size);
  let start = 0;
  for (const { values } of alike) {
    buffer.set(values, start);
    start += values.length;
  }
  return buffer;
}

/** The values of `uploadStep`'s buffers. */
export function bufferValues(host: StepInputs<HostTensor>): HostTensor['values'][] {
  return byType(host).map(endToEnd);
}

/** Each upload has a fixed cost, so a step has only two `buffers`. On libtorch, its `inputs` are views of them. */
export function uploadStep(host: StepInputs<HostTensor>): { buffers: tf.Tensor[]; inputs: StepInputs } {
  const views = new Map<HostTensor, tf.Tensor>();
  const buffers = byType(host).map((alike) => {
    const buffer = tf.tensor(endToEnd(alike));
    const sizes = alike.map(({ values }) => values.length);
    tf.split(buffer, sizes).forEach((flat, index) =>
      views.set(alike[index]!, tf.reshape(flat, alike[index]!.shape)),
    );
    return buffer;
  });
  const viewed = <Tensors extends object>(tensors: Tensors): { [Name in keyof Tensors]: tf.Tensor } =>
    mapTensors(tensors, (tensor) => views.get(tensor)!);
  return { buffers, inputs: { passes: host.passes.map(viewed), schedule: viewed(host.schedule) } };
}
