import { readFileSync } from 'node:fs';
import * as tf from '@tensorflow/tfjs';
import { counted } from '../../counted.js';
import { InputError } from '../../errors.js';
import type { Observed } from '../../events.js';
import { type Backend, tapeGradients, tidyOn } from '../backend.js';
import { coreOps } from '../core-ops.js';
import type { Gpu } from '../gpu.js';
import type { Device, Precision } from '../runtime.js';
import { adamW, sweepSingly, sweepTogether } from './adamw.js';
import { binding, cast, ScalarType, scoped } from './aten.js';
import { attendByProducts, attendFused, attention } from './attention.js';
import { registerCoreKernels } from './core-kernels.js';
import { freshMasks, pooledMasks } from './dropout.js';
import { registerFusedKernel, releaseSaved } from './fused.js';
import { cudaRecorder, torchGraphs } from './graphs.js';
import { libraryBiGru, steppedBiGru } from './gru.js';
import { defaultProduct, dropout, layerNorm, linear, oneDnnProduct, packedWeight } from './layers.js';
import { cudaBinding, loadLibtorch } from './load.js';
import { rehearsalRecorder } from './rehearsal.js';
import { handleOf, TorchStorage } from './storage.js';

interface TorchOptions extends Observed {
  /** Without one, the CPU. */
  gpu?: Gpu;
  precision: Precision | 'auto';
  /** Whose choice of kernels to run. On a CPU, a GPU's choice comes with rehearsed graphs. */
  kernelsFor?: Device;
}

function register(device: Device): string {
  const backendName = `torch-${device}`;
  if (tf.findBackendFactory(backendName)) return backendName;
  const storage = new TorchStorage(device);
  // The lowest priority: it has too few kernels to become the default of a caller's own TF.js code.
  tf.registerBackend(backendName, () => storage, -1);
  registerCoreKernels(backendName, storage);
  registerFusedKernel(backendName, storage);
  return backendName;
}

const CPU_BF16 = /\b(avx512_|amx_)?bf16\b/;

function cpuHas(...features: RegExp[]): boolean {
  const description = readFileSync('/proc/cpuinfo', 'utf8');
  return features.every((feature) => feature.test(description));
}

function choosePrecision({ gpu, precision }: TorchOptions): Precision {
  const hasBf16 = gpu ? gpu.computeCapability >= 8 : cpuHas(CPU_BF16);
  if (precision === 'bf16' && gpu && !hasBf16)
    throw new InputError(`The ${gpu.name} has no bf16. Use fp32 precision.`);
  return precision === 'auto' ? (hasBf16 ? 'bf16' : 'fp32') : precision;
}

function graphsOn(storage: TorchStorage, forCpu: boolean): Backend['graphs'] {
  if (storage.device === 'cpu') return forCpu ? undefined : torchGraphs(rehearsalRecorder, storage);
  const cuda = cudaBinding();
  return 'missing' in cuda ? cuda : torchGraphs(cudaRecorder(cuda, storage), storage);
}

export async function openTorch(options: TorchOptions): Promise<Backend> {
  const device: Device = options.gpu ? 'cuda' : 'cpu';
  const version = await loadLibtorch(device === 'cuda', options);
  const precision = choosePrecision(options);
  const backendName = register(device);
  const storage = tf.findBackend(backendName) as TorchStorage;

  const forCpu = (options.kernelsFor ?? device) === 'cpu';
  const masks = forCpu ? pooledMasks() : freshMasks(device);
  const attend = forCpu ? attendByProducts(masks) : attendFused;
  const product = forCpu && cpuHas(/AuthenticAMD/, /\bavx512vl\b/) ? oneDnnProduct : defaultProduct;
  const hardware = options.gpu
    ? `${options.gpu.name}, driver ${options.gpu.driver}`
    : counted(binding.threads(), 'thread');

  return {
    runtime: { backend: 'torch', device, precision, detail: `libtorch ${version}, ${hardware}` },
    tidy: tidyOn(backendName),
    ops: {
      ...coreOps((shape) => tf.randomUniform(shape)),
      layerNorm,
      linear: (x, layer, activation) => linear(x, layer, product, activation),
      dropout: (x, rate) => (rate === 0 ? x : dropout(x, rate, masks)),
      addDropout: (residual, x, rate) =>
        rate === 0 ? tf.add(residual, x) : dropout(x, rate, masks, residual),
      attention: (qkv, layout, heads, rate) => attention(qkv, layout, heads, rate, attend),
      biGru: forCpu ? steppedBiGru(product) : libraryBiGru,
    },
    seed: (seed) => masks.seed(seed),
    gradients(loss, inputs) {
      try {
        return tapeGradients(loss, inputs);
      } finally {
        releaseSaved();
      }
    },
    workingCopy(master) {
      if (precision === 'fp32') return master;
      return tf.variable(scoped(() => storage.toTensor(cast(handleOf(master), ScalarType.bfloat16))));
    },
    packed:
      forCpu && precision === 'bf16' && cpuHas(CPU_BF16)
        ? (weight) => packedWeight(weight, storage)
        : undefined,
    graphs: graphsOn(storage, forCpu),
    trim: () => binding.trimHeap(),
    adamW: (step) => adamW(step, forCpu ? sweepSingly : sweepTogether),
  };
}
