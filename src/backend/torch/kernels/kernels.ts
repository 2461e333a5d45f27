import * as tf from '@tensorflow/tfjs';
import type { Backend } from '../../backend.js';
import { coreOps } from '../../core-ops.js';
import type { Ops } from '../../ops.js';
import { binding, type ScalarType } from '../aten.js';
import { adamW, sweepSingly, sweepTogether } from './adamw.js';
import {
  attendByProducts,
  attendFused,
  attention,
  attentionMask,
  flashAttention,
  suitsFlash,
} from './attention.js';
import { dropout, maskedBy, maskedFreshly, type Masking, pooledMasks } from './dropout.js';
import { libraryBiGru, steppedBiGru } from './gru.js';
import { maskedSoftmax, tanh } from './head.js';
import { defaultProduct, layerNorm, linear, type Product, wideProduct } from './layers.js';

/** What differs between the ways to run on a CPU and on a GPU. */
type Kernels = Pick<Backend, 'ops' | 'seed' | 'adamW'>;

function commonOps(type: ScalarType, masking: Masking): Ops<tf.Tensor> {
  const core = coreOps((shape) => tf.randomUniform(shape));
  return {
    ...core,
    tanh,
    maskedSoftmax,
    attentionMask: (segments) => attentionMask(segments, type),
    dropout: (x, rate) => (rate === 0 ? x : dropout(x, rate, masking)),
    addDropout: (residual, x, rate) =>
      rate === 0 ? tf.add(residual, x) : dropout(x, rate, masking, residual),
  };
}

/** `type` is that of the working weights. */
export function cpuKernels(type: ScalarType, product: Product): Kernels {
  const masks = pooledMasks();
  const attend = attendByProducts(masks);
  return {
    ops: {
      ...commonOps(type, maskedBy(masks)),
      layerNorm: (x, norm, epsilon) => layerNorm(x, norm, epsilon, 'together'),
      linear: (x, layer, activation) => linear(x, layer, { product, weightProduct: product }, activation),
      attention: (qkv, layout, heads, rate) => attention(qkv, layout, heads, rate, attend),
      biGru: steppedBiGru(product),
    },
    seed: (seed) => masks.seed(seed),
    adamW: (step) => adamW(step, sweepSingly),
  };
}

/** A CPU can run these too, to rehearse them, but for the two that need a `computeCapability` of 8. */
export function gpuKernels(type: ScalarType, device: string, computeCapability = 0): Kernels {
  const isRecent = computeCapability >= 8;
  const products = { product: defaultProduct, weightProduct: isRecent ? wideProduct : defaultProduct };
  return {
    ops: {
      ...commonOps(type, maskedFreshly),
      layerNorm: (x, norm, epsilon) => layerNorm(x, norm, epsilon, 'apart'),
      linear: (x, layer, activation) => linear(x, layer, products, activation),
      attention: (qkv, layout, heads, rate) =>
        isRecent && suitsFlash(qkv, heads)
          ? flashAttention(qkv, layout, heads, rate)
          : attention(qkv, layout, heads, rate, attendFused),
      biGru: libraryBiGru,
    },
    seed: (seed) => binding.seed(device, seed),
    adamW: (step) => adamW(step, sweepTogether),
  };
}
