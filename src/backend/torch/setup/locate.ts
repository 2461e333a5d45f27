import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SetupError } from '../../../errors.js';
import { tryProgram } from '../../../io/subprocess.js';
import { cudaMisfit, type CudaNeed } from './cuda-support.js';

/** The `torch` folder of a PyTorch installation. */
export interface TorchPackage {
  folder: string;
  version: string;
  /** The major version of CUDA that it was built for, if any. */
  cudaMajor?: string;
}

// Importing torch would take seconds. The working folder is left off the path, as it may hold another `torch`.
const FIND_TORCH = `
import importlib.util, sys
sys.path = [entry for entry in sys.path if entry]
print(importlib.util.find_spec("torch").submodule_search_locations[0])`;

/** The folder of the PyTorch that `python3` would import. */
export async function findInstalledTorch(): Promise<string | undefined> {
  const { outcome, stdout } = await tryProgram(['python3', '-c', FIND_TORCH]);
  return outcome === 'succeeded' ? stdout.split('\n').at(-1) : undefined;
}

/** The cards that it has kernels for, from the flags that its build gave to nvcc. */
export function cudaTargets(folder: string): string[] {
  const header = join(folder, 'include/ATen/cuda/CUDAConfig.h');
  return (existsSync(header) && readFileSync(header, 'utf8').match(/(?<=code=)(sm|compute)_\w+/g)) || [];
}

/** Describes the package in `folder`, or throws the reason why it won't do. Without `cuda`, it is for the CPU. */
export function inspectTorch(folder: string, cuda?: CudaNeed): TorchPackage {
  const needed = ['version.py', 'lib/libtorch_cpu.so', 'include/ATen/Context.h'];
  const absent = needed.find((file) => !existsSync(join(folder, file)));
  if (absent) throw new SetupError(`${folder} is not a whole torch package: it has no ${absent}.`);

  const facts = readFileSync(join(folder, 'version.py'), 'utf8');
  const version = /^__version__ = ['"](.+)['"]/m.exec(facts)?.[1] ?? 'of unknown version';
  const cudaMajor = /^cuda\b.*= ['"](\d+)/m.exec(facts)?.[1];
  const [major = 0, minor = 0] = version.split('.').map((part) => parseInt(part));
  if (!(major > 2 || (major === 2 && minor >= 10))) {
    throw new SetupError(`${folder} holds PyTorch ${version}, and 2.10 or later is needed.`);
  }
  if (cuda && !(cudaMajor && existsSync(join(folder, 'lib/libtorch_cuda.so')))) {
    throw new SetupError(`${folder} holds PyTorch ${version} without CUDA.`);
  }
  const misfit = cuda && cudaMisfit({ major: Number(cudaMajor), targets: cudaTargets(folder) }, cuda);
  if (misfit) throw new SetupError(`${folder} holds PyTorch ${version}, which ${misfit}.`);
  return { folder, version, cudaMajor };
}

/**
 * What torch/__init__.py preloads, in its order, and cuDNN's parts, as [NVIDIA package, library]. Some of these look for each other
 * by bare name, and would otherwise find a system CUDA of another version, or nothing.
 */
const PRELOADS = [
  ['cublas', 'cublasLt'],
  ['cublas', 'cublas'],
  ['cudnn', 'cudnn'],
  ['cuda_nvrtc', 'nvrtc'],
  ['cuda_nvrtc', 'nvrtc-builtins'],
  // cuDNN opens its parts when it first needs them, and LD_LIBRARY_PATH would give it those of another version.
  ['cudnn', 'cudnn_graph'],
  ['cudnn', 'cudnn_engines_precompiled'],
  ['cudnn', 'cudnn_engines_runtime_compiled'],
  ['cudnn', 'cudnn_heuristic'],
  ['cudnn', 'cudnn_ops'],
  ['cudnn', 'cudnn_adv'],
  ['cuda_runtime', 'cudart'],
  ['cuda_cupti', 'cupti'],
  ['cufft', 'cufft'],
  ['curand', 'curand'],
  ['nvjitlink', 'nvJitLink'],
  ['cusparse', 'cusparse'],
  ['cusparselt', 'cusparseLt'],
  ['cusolver', 'cusolver'],
  ['nccl', 'nccl'],
  ['nvshmem', 'nvshmem_host'],
  ['cufile', 'cufile'],
] as const;

/** The libraries in NVIDIA's wheels beside it, in the order in which to load them. */
export function nvidiaLibraries({ folder, cudaMajor }: TorchPackage): string[] {
  // A build against the system's CUDA has no NVIDIA packages beside it, and needs no preloads.
  return PRELOADS.flatMap(([nvidiaPackage, library]) =>
    [`cu${cudaMajor}`, nvidiaPackage]
      .map((name) => join(dirname(folder), 'nvidia', name, 'lib'))
      .filter((lib) => existsSync(lib))
      .flatMap((lib) => readdirSync(lib).map((file) => join(lib, file)))
      .filter((path) => new RegExp(`/lib${library}\\.so\\.[\\d.]+$`).test(path))
      .slice(0, 1),
  );
}

/** The shared objects that give libtorch its CUDA kernels, likewise. */
export function cudaLibraries(torch: TorchPackage): string[] {
  const lib = join(torch.folder, 'lib');
  return [join(lib, 'libtorch_global_deps.so'), ...nvidiaLibraries(torch), join(lib, 'libtorch_cuda.so')];
}
