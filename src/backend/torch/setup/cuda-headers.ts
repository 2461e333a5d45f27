import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SetupError } from '../../../errors.js';
import type { Observed } from '../../../events.js';
import { fetchCrtHeaders, fetchedCrtHeaders } from './fetch.js';
import type { TorchPackage } from './locate.js';

/** The major version of the CUDA runtime whose headers are in `folder`, if any are. */
function runtimeMajor(folder: string): string | undefined {
  const header = join(folder, 'cuda_runtime_api.h');
  if (!existsSync(header)) return undefined;
  return /^#define\s+CUDART_VERSION\s+(\d+)\d{3}\b/m.exec(readFileSync(header, 'utf8'))?.[1];
}

/** The include folders that libtorch's CUDA headers need, the runtime's first. Throws the cause and the fix. */
export async function findCudaHeaders(
  { folder, cudaMajor }: TorchPackage,
  observed: Observed,
): Promise<string[]> {
  const site = dirname(folder);
  const candidates = [
    ...[`cu${cudaMajor}`, 'cuda_runtime', 'cuda_nvcc'].map((name) => join(site, 'nvidia', name)),
    process.env.CUDA_HOME || '/usr/local/cuda',
  ].map((root) => join(root, 'include'));

  const runtime = candidates.find((candidate) => runtimeMajor(candidate) === cudaMajor);
  if (!runtime) {
    throw new SetupError(
      `The headers of CUDA ${cudaMajor} are not beside ${folder}. Set CUDA_HOME to a CUDA ${cudaMajor} toolkit.`,
    );
  }
  // The runtime's wheel leaves out crt/. Host code takes only macros from it, so Triton's older copy will do.
  const crt = [
    runtime,
    fetchedCrtHeaders(),
    ...candidates,
    join(site, 'triton/backends/nvidia/include'),
  ].find((candidate) => existsSync(join(candidate, 'crt/host_defines.h')));
  return [...new Set([runtime, crt ?? (await fetchCrtHeaders(observed))])];
}

/** Those, and the folders of NVIDIA's other wheels: libtorch's NCCL header includes cuBLAS's and more. */
export async function findNcclHeaders(torch: TorchPackage, observed: Observed): Promise<string[]> {
  const wheels = join(dirname(torch.folder), 'nvidia');
  const others = (existsSync(wheels) ? readdirSync(wheels) : []).map((name) => join(wheels, name, 'include'));
  // CUDA 12's wheels put an __init__.py among those folders, and the compiler refuses a path through a file.
  return [...new Set([...(await findCudaHeaders(torch, observed)), ...others.filter(existsSync)])];
}
