import { tryProgram } from '../../../io/subprocess.js';
import { findGpu, type Gpu } from '../../gpu.js';

/** What a CUDA build of PyTorch runs on. */
export interface CudaSupport {
  major: number;
  /** As nvcc names them: sm_86 is machine code, and compute_86 is PTX. Empty if the build does not say. */
  targets: string[];
}

/** What a CUDA build is wanted for. With no GPU in sight, as when an image is built, any will do. */
export interface CudaNeed {
  /** `newestCuda` is the highest major version that the driver runs. */
  gpu?: Gpu & { newestCuda: number };
  /** The major version, if one was asked for. */
  major?: number;
}

/** By CUDA's major version. Each of these drivers runs all the minor versions. */
const FIRST_DRIVER: Record<number, number> = { 12: 525, 13: 580 };

async function newestCuda({ driver }: Gpu): Promise<number> {
  // A later CUDA is not known here, so it is left to libtorch to refuse.
  if (parseInt(driver) >= FIRST_DRIVER[13]!) return Infinity;
  // NVIDIA's containers bring libraries with which an old driver runs a newer CUDA, and the banner shows that.
  const banner = /CUDA Version: (\d+)/.exec((await tryProgram(['nvidia-smi'])).stdout);
  return Math.max(Number(banner?.[1] ?? 0), parseInt(driver) >= FIRST_DRIVER[12]! ? 12 : 11);
}

/** A `major` version is asked for on behalf of other hosts, so this one's GPU then has no say. */
export async function findCudaNeed(major?: number): Promise<CudaNeed> {
  if (major) return { major };
  const gpu = await findGpu();
  return 'missing' in gpu ? {} : { gpu: { ...gpu, newestCuda: await newestCuda(gpu) } };
}

function runsOn(target: string, computeCapability: number): boolean {
  const [, kind, digits, suffix] = /^(sm|compute)_(\d+)([af]?)$/.exec(target) ?? [];
  const [built, card] = [Number(digits), Math.round(computeCapability * 10)];
  if (suffix === 'a') return card === built;
  // The driver compiles PTX for any later card, but machine code serves only its own generation.
  const crossesGenerations = kind === 'compute' && !suffix;
  return card >= built && (crossesGenerations || Math.floor(card / 10) === Math.floor(built / 10));
}

/** Why a build does not meet the need, as a phrase to follow its name. */
export function cudaMisfit({ major, targets }: CudaSupport, need: CudaNeed): string | undefined {
  if (need.major && need.major !== major) return `is built for CUDA ${major}, not ${need.major}`;
  if (!need.gpu) return undefined;
  const { name, computeCapability, driver, newestCuda } = need.gpu;
  // nvidia-smi may give [N/A] for the capability.
  const canTell = targets.length > 0 && computeCapability > 0;
  if (canTell && !targets.some((target) => runsOn(target, computeCapability))) {
    return `has no kernels for the ${name}, whose compute capability is ${computeCapability.toFixed(1)}`;
  }
  if (major <= newestCuda) return undefined;
  const wanted = FIRST_DRIVER[major] ? `NVIDIA driver ${FIRST_DRIVER[major]} or later` : 'a newer driver';
  return `needs ${wanted} for CUDA ${major}, and this one is ${driver}`;
}
