import { readFileSync } from 'node:fs';
import * as tf from '@tensorflow/tfjs';
import { InputError, messageOf, SetupError } from '../../errors.js';
import type { Observed } from '../../events.js';
import { type Backend, tapeGradients, tidyOn } from '../backend.js';
import { coreOps } from '../core-ops.js';
import type { Gpu } from '../gpu.js';
import type { Device, Precision } from '../runtime.js';
import { adamW, sweepSingly, sweepTogether } from './adamw.js';
import { aten, binding, cast, isLibtorchLoaded, loadBinding, ScalarType, scoped } from './aten.js';
import { attendByProducts, attendFused, attention } from './attention.js';
import { registerCoreKernels } from './core-kernels.js';
import { freshMasks, pooledMasks } from './dropout.js';
import { registerFusedKernel, releaseSaved } from './fused.js';
import { libraryBiGru, steppedBiGru } from './gru.js';
import { defaultProduct, dropout, gelu, layerNorm, linear, oneDnnProduct } from './layers.js';
import { prepareTorch } from './setup.js';
import { handleOf, TorchStorage } from './storage.js';

export interface TorchOptions extends Observed {
  /** Without one, the CPU. */
  gpu?: Gpu;
  precision: Precision | 'auto';
  /** Whose choice of kernels to run. Tests run a GPU's choice on the CPU. */
  kernelsFor?: Device;
}

let loaded: Awaited<ReturnType<typeof prepareTorch>> | undefined;

async function loadLibtorch(cuda: boolean, { onEvent }: Observed): Promise<string> {
  if (loaded && !cuda) return loaded.version;
  const torch = await prepareTorch({ cuda, onEvent });
  if (loaded && loaded.binding !== torch.binding) {
    throw new SetupError(
      'This process has loaded a libtorch without CUDA. Use the GPU first, or another process.',
    );
  }
  // oneDNN and its wrapper would each keep a thousand kernels, one for each shape met: about 1 GB in all.
  process.env.ONEDNN_PRIMITIVE_CACHE_CAPACITY ??= '384';
  process.env.LRU_CACHE_CAPACITY ??= '1';
  try {
    if (!isLibtorchLoaded()) loadBinding(torch.binding);
    loaded = torch;
    if (cuda) startCuda(torch.libraries);
  } catch (error) {
    const advice = cuda ? 'Check the driver with nvidia-smi, or pass --device cpu.' : 'See docs/setup.md.';
    throw new SetupError(`libtorch in ${torch.folder} did not start: ${messageOf(error)}\n${advice}`);
  }
  return torch.version;
}

function startCuda(libraries: string[]): void {
  for (const library of libraries) binding.loadLibrary(library);
  binding.initCuda();
  // cuDNN's masked attention can give NaN gradients at some lengths, and its GRU would round fp32 to TF32.
  binding.allowCudnnAttention(false);
  binding.allowCudnnTf32(false);
  // A GPU too old or too new for this build fails only when a kernel runs.
  scoped(() => aten('_to_copy', aten('ones', [2], null, null, 'cuda'), null, null, 'cpu'));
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

function choosePrecision({ gpu, precision }: TorchOptions): Precision {
  const hasBf16 = gpu
    ? gpu.computeCapability >= 8
    : /\b(avx512_|amx_)?bf16\b/.test(readFileSync('/proc/cpuinfo', 'utf8'));
  if (precision === 'bf16' && gpu && !hasBf16)
    throw new InputError(`The ${gpu.name} has no bf16. Use fp32 precision.`);
  return precision === 'auto' ? (hasBf16 ? 'bf16' : 'fp32') : precision;
}

export async function openTorch(options: TorchOptions): Promise<Backend> {
  const device: Device = options.gpu ? 'cuda' : 'cpu';
  const version = await loadLibtorch(device === 'cuda', options);
  const precision = choosePrecision(options);
  const backendName = register(device);

  const forCpu = (options.kernelsFor ?? device) === 'cpu';
  const masks = forCpu ? pooledMasks() : freshMasks(device);
  const attend = forCpu ? attendByProducts(masks) : attendFused;
  const product = forCpu && process.arch === 'x64' ? oneDnnProduct : defaultProduct;
  const hardware = options.gpu?.name ?? `${binding.threads()} threads`;

  return {
    runtime: { backend: 'torch', device, precision, detail: `libtorch ${version}, ${hardware}` },
    tidy: tidyOn(backendName),
    ops: {
      ...coreOps((shape) => tf.randomUniform(shape)),
      gelu,
      layerNorm,
      linear: (x, layer) => linear(x, layer, product),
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
      const storage = tf.backend() as TorchStorage;
      const copy = scoped(() => storage.adopt(cast(handleOf(master), ScalarType.bfloat16), 'float32'));
      return tf.variable(tf.engine().makeTensorFromTensorInfo(copy));
    },
    trim: () => binding.trimHeap(),
    adamW: (step) => adamW(step, forCpu ? sweepSingly : sweepTogether),
  };
}
