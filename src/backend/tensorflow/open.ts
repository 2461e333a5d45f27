import * as tf from '@tensorflow/tfjs';
import { InputError, SetupError } from '../../errors.js';
import { coreAdamW } from '../adamw.js';
import { type Backend, tapeGradients, tidyOn } from '../backend.js';
import { coreOps } from '../core-ops.js';
import type { RuntimeOptions } from '../runtime.js';
import { loadTensorflow, tensorflowHasGpu } from './load.js';

/** The part of tfjs-node's backend that runs any TensorFlow op by name. */
interface NodeBackend {
  binding: { TF_ATTR_TYPE: number; TF_FLOAT: number; TF_INT32: number; TF_Version: string };
  executeSingleOutput(name: string, attributes: object[], inputs: tf.Tensor[]): tf.Tensor;
}

function start(device: RuntimeOptions['device']): NodeBackend {
  // TensorFlow takes any GPU that it sees when it starts; there is no other way to keep it on the CPU.
  if (device === 'cpu' && !tf.findBackendFactory('tensorflow')) process.env.CUDA_VISIBLE_DEVICES = '-1';
  loadTensorflow();
  return tf.findBackend('tensorflow') as unknown as NodeBackend;
}

export function openTensorflow({ device, precision }: RuntimeOptions): Backend {
  if (precision && precision !== 'auto' && precision !== 'fp32')
    throw new InputError(`The tensorflow backend has no ${precision}. Use fp32 or the torch backend.`);
  const node = start(device);
  const onGpu = tensorflowHasGpu();
  if (device === 'cuda' && !onGpu) {
    throw new SetupError(
      '--device cuda: TensorFlow found no GPU. It needs the CUDA 11.2 and cuDNN 8 libraries on LD_LIBRARY_PATH; ' +
        'or use --backend torch.',
    );
  }

  let seed = 0;
  let draws = 0;
  const typed = (name: string, value: number): object => ({ name, type: node.binding.TF_ATTR_TYPE, value });
  const { TF_FLOAT, TF_INT32 } = node.binding;
  // tf.randomUniform draws in a JavaScript loop. The stateless op is native, and repeats after a resume.
  const drawUniform = (shape: number[]): tf.Tensor =>
    node.executeSingleOutput(
      'StatelessRandomUniform',
      [typed('dtype', TF_FLOAT), typed('T', TF_INT32), typed('Tseed', TF_INT32)],
      [tf.tensor1d(shape, 'int32'), tf.tensor1d([seed, draws++], 'int32')],
    );

  return {
    runtime: {
      backend: 'tensorflow',
      device: onGpu ? 'cuda' : 'cpu',
      precision: 'fp32',
      detail: `TensorFlow ${node.binding.TF_Version}`,
    },
    tidy: tidyOn('tensorflow'),
    ops: coreOps(drawUniform),
    seed(value) {
      seed = value;
      draws = 0;
    },
    gradients: tapeGradients,
    workingCopy: (master) => master,
    adamW: coreAdamW,
  };
}
