import * as tf from '@tensorflow/tfjs';
import { type Backend, tapeGradients } from '../../backend.js';
import { coreOps } from '../../core-ops.js';
import type { Ops } from '../../ops.js';
import type { ScalarType } from '../aten.js';
import { adamW, sweepOnCpu, sweepTogether } from './adamw.js';
import { attendByProducts, attendFused, attentionBy, attentionMask } from './attention.js';
import { dropout, Masks } from './dropout.js';
import { releaseSaved } from './fused.js';
import { libraryBiGru, steppedBiGru } from './gru.js';
import { logSoftmax, maskedSoftmax, tanh } from './head.js';
import { castLike, defaultProduct, layerNorm, linear, type Product } from './layers.js';
import { rotation } from './rotary.js';

/** What differs between the ways to run on a CPU and on a GPU. */
type Kernels = Pick<Backend, 'ops' | 'seed' | 'gradients' | 'adamW'>;

function commonOps(type: ScalarType, masks: Masks): Ops<tf.Tensor> {
  const core = coreOps((shape) => tf.randomUniform(shape));
  return {
    ...core,
    castLike,
    tanh,
    layerNorm,
    logSoftmax,
    maskedSoftmax,
    attentionMask: (segments, reach) => attentionMask(segments, type, reach),
    rotation: (positions, headWidth, base) => rotation(positions, headWidth, base, type),
    dropout: (x, rate) => (rate === 0 ? x : dropout(x, rate, masks)),
    addDropout: (residual, x, rate) => (rate === 0 ? tf.add(residual, x) : dropout(x, rate, masks, residual)),
  };
}

const gradients: Backend['gradients'] = (loss, inputs) => {
  try {
    return tapeGradients(loss, inputs);
  } finally {
    releaseSaved();
  }
};

/** `type` is that of the working weights. */
export function cpuKernels(type: ScalarType, product: Product): Kernels {
  const masks = new Masks('cpu', false);
  return {
    ops: {
      ...commonOps(type, masks),
      linear: (x, layer, activation) => linear(x, layer, product, activation),
      attention: attentionBy(attendByProducts(masks)),
      biGru: steppedBiGru(product),
    },
    seed: (seed) => masks.seed(seed),
    gradients,
    adamW: (step) => adamW(step, sweepOnCpu(step)),
  };
}

/** A CPU can run these too, to rehearse them. */
export function gpuKernels(type: ScalarType, device: string): Kernels {
  const masks = new Masks(device, true);
  return {
    ops: {
      ...commonOps(type, masks),
      linear: (x, layer, activation) => linear(x, layer, defaultProduct, activation),
      attention: attentionBy(attendFused),
      biGru: libraryBiGru,
    },
    seed: (seed) => masks.seed(seed),
    gradients(loss, inputs) {
      masks.clear();
      try {
        return gradients(loss, inputs);
      } finally {
        masks.clear();
      }
    },
    adamW: (step) => adamW(step, sweepTogether),
  };
}
