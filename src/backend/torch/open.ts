import { readFileSync } from 'node:fs';
import * as tf from '@tensorflow/tfjs';
import { counted } from '../../base/counted.js';
import { InputError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import { type Backend, tidyOn } from '../backend.js';
import type { Gpu } from '../gpu.js';
import type { CaptureMode, Device, Precision, Runtime } from '../runtime.js';
import { binding, cast, ScalarType, scoped } from './aten.js';
import { cudaRecorder, torchGraphs } from './graphs.js';
import { registerCoreKernels } from './kernels/core.js';
import { registerFusedKernel } from './kernels/fused.js';
import { libraryGruFault, steppedBiGru } from './kernels/gru.js';
import { cpuKernels, gpuKernels } from './kernels/kernels.js';
import { defaultProduct, oneDnnProduct } from './kernels/layers.js';
import { packBf16, packedWeight, type Packer, packInt8 } from './kernels/packed.js';
import { cudaBinding, loadLibtorch } from './load.js';
import { probeCapture } from './probe.js';
import { rehearsalRecorder } from './rehearsal.js';
import { handleOf, TorchStorage } from './storage.js';

const TYPES = { bf16: ScalarType.bfloat16, fp16: ScalarType.float16, fp32: ScalarType.float32 };

interface TorchOptions extends Observed {
  /** Without one, the CPU. */
  gpu?: Gpu;
  precision: Precision | 'auto';
  /** Given for training. On a CPU, `strict` rehearses a GPU's kernels and graphs. */
  capture?: CaptureMode;
  /** Whether `auto` may take int8: for training adapters, or for a run whose scores bear it. */
  suitsInt8?: boolean;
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

function cpuHas(...features: RegExp[]): boolean {
  const description = readFileSync('/proc/cpuinfo', 'utf8');
  return features.every((feature) => feature.test(description));
}

/** ONEDNN_MAX_CPU_ISA can hold oneDNN to older instructions than the CPU has. */
function oneDnnHas(feature: RegExp, withheldBy: RegExp): boolean {
  return cpuHas(feature) && !withheldBy.test(process.env.ONEDNN_MAX_CPU_ISA ?? '');
}

const hasBf16 = (): boolean =>
  oneDnnHas(/\b(avx512_|amx_)?bf16\b/, /^(sse41|avx|avx2(_vnni)?|avx512_core(_vnni)?)$/i);
const hasVnni = (): boolean => oneDnnHas(/\bavx(512)?_vnni\b/, /^(sse41|avx|avx2|avx512_core)$/i);
const cpuPrecision = (): 'bf16' | 'fp32' => (hasBf16() ? 'bf16' : 'fp32');

function packerFor(precision: Precision): Packer | undefined {
  if (precision === 'int8') return packInt8(hasVnni() ? 8 : 7);
  return precision === 'bf16' && hasBf16() ? packBf16 : undefined;
}

function choosePrecision({ gpu, precision, suitsInt8, capture }: TorchOptions): Precision {
  const hasInt8 = !gpu && capture !== 'strict' && cpuHas(/\bavx2\b/);
  if (precision === 'int8' && !hasInt8)
    throw new InputError(
      'int8 needs an x64 CPU with AVX2, and cannot be captured. Leave the precision at auto.',
    );
  if (!gpu) return precision !== 'auto' ? precision : suitsInt8 && hasInt8 ? 'int8' : cpuPrecision();
  const { name, computeCapability } = gpu;
  if (precision === 'bf16' && computeCapability < 8)
    throw new InputError(`The ${name} has no bf16. Use fp16 or fp32 precision.`);
  // Tensor cores came with 7, and learnt bf16 with 8.
  return precision !== 'auto'
    ? precision
    : computeCapability >= 8
      ? 'bf16'
      : computeCapability >= 7
        ? 'fp16'
        : 'fp32';
}

function graphsOn(storage: TorchStorage, forCpu: boolean): Backend['graphs'] {
  if (storage.device === 'cpu') return forCpu ? undefined : torchGraphs(rehearsalRecorder, storage);
  const cuda = cudaBinding();
  return 'missing' in cuda ? cuda : torchGraphs(cudaRecorder(cuda, storage), storage);
}

export async function openTorch(options: TorchOptions): Promise<Backend> {
  const { gpu, capture, onEvent } = options;
  const device: Device = gpu ? 'cuda' : 'cpu';
  const precision = choosePrecision(options);
  function runtimeWith(version: string): Runtime {
    const hardware = gpu ? `${gpu.name}, driver ${gpu.driver}` : counted(binding.threads(), 'thread');
    return { backend: 'torch', device, precision, detail: `libtorch ${version}, ${hardware}` };
  }
  const probe = capture === 'auto' ? (version: string) => probeCapture(runtimeWith(version)) : undefined;
  const version = await loadLibtorch(device === 'cuda', { onEvent, probe });
  const backendName = register(device);
  const storage = tf.findBackend(backendName) as TorchStorage;
  const tidy = tidyOn(backendName);

  const forCpu = !gpu && capture !== 'strict';
  // In int8, all but the packed matrices are in the best precision that the CPU has.
  const type = TYPES[precision === 'int8' ? cpuPrecision() : precision];
  const packer = forCpu ? packerFor(precision) : undefined;
  const kernels = forCpu
    ? cpuKernels(type, cpuHas(/AuthenticAMD/, /\bavx512vl\b/) ? oneDnnProduct : defaultProduct)
    : gpuKernels(type, device);
  const gruFault = forCpu ? undefined : libraryGruFault(device);
  if (gruFault) {
    kernels.ops.biGru = steppedBiGru(defaultProduct);
    notify(onEvent, `Running the GRU without cuDNN, which is slower: ${gruFault}`);
  }

  return {
    runtime: runtimeWith(version),
    ...kernels,
    tidy(work) {
      // Beside a half-precision encoder, the head's products may round to TF32. The switch is the whole process's.
      if (device === 'cuda') binding.allowTf32(precision !== 'fp32');
      return tidy(work);
    },
    reducesNorms: !forCpu || precision === 'int8',
    workingCopy(master) {
      if (type === ScalarType.float32) return master;
      return tf.variable(
        scoped(() => storage.toTensor(cast(handleOf(master), type))),
        master.trainable,
      );
    },
    packed: packer && ((weight, withBackward) => packedWeight(weight, withBackward, packer, storage)),
    graphs: graphsOn(storage, forCpu),
    trim: () => binding.trimHeap(),
  };
}
