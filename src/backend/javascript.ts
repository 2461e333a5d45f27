import * as tf from '@tensorflow/tfjs';
import { coreAdamW } from './adamw.js';
import { type Backend, tapeGradients, tidyOn } from './backend.js';
import { coreOps } from './core-ops.js';

/** The ops' definitions on TF.js's own JavaScript kernels: far too slow to train on, but independent of any library. */
export function javascriptBackend(): Backend {
  // Otherwise TF.js prints advice to install tfjs-node.
  tf.env().set('PROD', true);
  return {
    runtime: { backend: 'tensorflow', device: 'cpu', precision: 'fp32', detail: 'TF.js in JavaScript' },
    tidy: tidyOn('cpu'),
    ops: coreOps((shape) => tf.randomUniform(shape)),
    seed() {},
    gradients: tapeGradients,
    workingCopy: (master) => master,
    adamW: coreAdamW,
  };
}
