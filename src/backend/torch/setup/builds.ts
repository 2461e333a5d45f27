import type { CudaSupport } from './cuda-support.js';

/** A PyTorch on PyPI that set-up can fetch. */
export interface TorchBuild {
  version: string;
  /** What its wheel says of itself, to choose by before it is fetched. A test compares the two. */
  cuda?: CudaSupport;
  /** The torch wheel's own pins, less what only Python uses. */
  nvidiaWheels: string[];
  downloadSize: string;
}

export const CPU_BUILD: TorchBuild = {
  version: '2.11.0',
  // libtorch_cpu.so links to the CUDA runtime and CUPTI even where there is no GPU.
  nvidiaWheels: ['nvidia-cuda-runtime==13.0.96', 'nvidia-cuda-cupti==13.0.85'],
  downloadSize: '0.55 GB',
};

const ON_X64 = process.arch === 'x64';

const CUDA_13: Required<TorchBuild> = {
  version: CPU_BUILD.version,
  cuda: {
    major: 13,
    targets: ON_X64
      ? ['sm_75', 'sm_80', 'sm_86', 'sm_90', 'sm_100', 'sm_120']
      : ['sm_80', 'sm_90', 'sm_100', 'sm_110', 'sm_120'],
  },
  nvidiaWheels: [
    ...CPU_BUILD.nvidiaWheels,
    'nvidia-cublas==13.1.0.3',
    'nvidia-cuda-nvrtc==13.0.88',
    'nvidia-cudnn-cu13==9.19.0.56',
    'nvidia-cufft==12.0.0.61',
    'nvidia-cufile==1.15.1.6',
    'nvidia-curand==10.4.0.35',
    'nvidia-cusolver==12.0.4.66',
    'nvidia-cusparse==12.6.3.3',
    'nvidia-cusparselt-cu13==0.8.0',
    'nvidia-nccl-cu13==2.28.9',
    'nvidia-nvjitlink==13.0.88',
    'nvidia-nvshmem-cu13==3.4.5',
    'nvidia-nvtx==13.0.85',
  ],
  downloadSize: '2.5 GB',
};

/** The last release that PyPI has for CUDA 12. Its arm64 wheel has no CUDA. */
export const CUDA_12: Required<TorchBuild> = {
  version: '2.10.0',
  cuda: { major: 12, targets: ['sm_70', 'sm_75', 'sm_80', 'sm_86', 'sm_90', 'sm_100', 'sm_120'] },
  nvidiaWheels: [
    'nvidia-cublas-cu12==12.8.4.1',
    'nvidia-cuda-cupti-cu12==12.8.90',
    'nvidia-cuda-nvrtc-cu12==12.8.93',
    'nvidia-cuda-runtime-cu12==12.8.90',
    'nvidia-cudnn-cu12==9.10.2.21',
    'nvidia-cufft-cu12==11.3.3.83',
    'nvidia-cufile-cu12==1.13.1.3',
    'nvidia-curand-cu12==10.3.9.90',
    'nvidia-cusolver-cu12==11.7.3.90',
    'nvidia-cusparse-cu12==12.5.8.93',
    'nvidia-cusparselt-cu12==0.7.1',
    'nvidia-nccl-cu12==2.27.5',
    'nvidia-nvjitlink-cu12==12.8.93',
    'nvidia-nvshmem-cu12==3.4.5',
    'nvidia-nvtx-cu12==12.8.90',
  ],
  downloadSize: '3.9 GB',
};

/** Newest first. */
export const CUDA_BUILDS = ON_X64 ? [CUDA_13, CUDA_12] : [CUDA_13];
