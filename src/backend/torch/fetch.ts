import { existsSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { createOnce } from '../../create-once.js';
import { SetupError } from '../../errors.js';
import type { Listener, Observed } from '../../events.js';
import { cacheFolder } from '../../paths.js';
import { runProgram } from '../../subprocess.js';
import { findGpu } from '../gpu.js';
import { requireCompiler, requirePip } from './prerequisites.js';

const VERSION = '2.11.0';

/** libtorch_cpu.so links to the CUDA runtime and CUPTI even where there is no GPU. */
const CPU_WHEELS = [`torch==${VERSION}`, 'nvidia-cuda-runtime==13.0.96', 'nvidia-cuda-cupti==13.0.85'];

/** The torch wheel's own pins, less what only Python uses. */
const CUDA_WHEELS = [
  ...CPU_WHEELS,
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
];

/** Headers that the CUDA runtime's own include, and that the torch wheel does not ask for. */
const CRT_VERSION = '13.0.88';

/** No Python code of a wheel is run, so the local Python's version doesn't matter. */
function pipInstall(target: string): string[] {
  return [
    ...['python3', '-m', 'pip', 'install', '--target', target, '--no-user', '--no-deps', '--no-compile'],
    ...['--only-binary', ':all:', '--python-version', '3.12', '--implementation', 'cp'],
    ...['--no-cache-dir', '--no-input'],
  ];
}

function pipVariables(target: string): NodeJS.ProcessEnv {
  // /tmp may be small, and nothing would clear it after a kill.
  return { TMPDIR: dirname(target), PIP_REQUIRE_VIRTUALENV: '0', PYTHONUNBUFFERED: '1' };
}

function torchFolder(cuda: boolean): string {
  return resolve(cacheFolder(), `torch-${VERSION}-${process.arch}-${cuda ? 'cuda' : 'cpu'}`, 'torch');
}

/** The folder of a copy fetched earlier. One with CUDA serves the CPU too. */
export function findFetchedTorch(cuda: boolean): string | undefined {
  return [torchFolder(cuda), torchFolder(true)].find((folder) => existsSync(folder));
}

/** Fetches the pinned libtorch into the cache, through pip so that the user's mirror and proxy apply. */
export async function fetchTorch({ cuda, onEvent }: { cuda: boolean } & Observed): Promise<string> {
  if (cuda) await requireSupportedGpu();
  await requireCompiler();
  const pipVersion = await requirePip();
  const target = dirname(torchFolder(cuda));

  async function install(draft: string): Promise<void> {
    const what = cuda ? 'with CUDA 13 (2.5 GB)' : 'for the CPU (0.55 GB)';
    onEvent?.({
      type: 'notice',
      message: `Fetching PyTorch ${VERSION} ${what} into ${target}. This is done once.`,
    });
    const countsBytes = pipVersion.localeCompare('24.1', 'en', { numeric: true }) >= 0;
    await runProgram(
      [
        ...[...pipInstall(draft), '--progress-bar', countsBytes ? 'raw' : 'off'],
        ...(cuda ? CUDA_WHEELS : CPU_WHEELS),
      ],
      `pip could not fetch PyTorch ${VERSION}. Check the network, pip's settings and the free disk space (the wheels need glibc 2.28 or later), or set BERT_DCA_TORCH to an installed torch folder.`,
      { env: pipVariables(draft), onLine: onEvent && pipReporter(onEvent) },
    );
    await prune(draft, cuda);
  }

  await createOnce(target, install, { onEvent });
  return torchFolder(cuda);
}

/** Where the wheel of CUDA's crt/ headers is unpacked. */
export function crtFolder(): string {
  return resolve(cacheFolder(), `cuda-crt-${CRT_VERSION}`);
}

/** The include folder that `fetchCrtHeaders` makes. */
export function fetchedCrtHeaders(): string {
  return join(crtFolder(), 'nvidia/cu13/include');
}

export async function fetchCrtHeaders({ onEvent }: Observed): Promise<string> {
  const wheel = `nvidia-cuda-crt==${CRT_VERSION}`;
  async function install(draft: string): Promise<void> {
    onEvent?.({ type: 'notice', message: `Fetching CUDA's crt/ headers into ${crtFolder()}.` });
    await runProgram(
      // An offline host tries this at each start, so it must fail quickly.
      [...pipInstall(draft), '--quiet', '--retries', '0', '--timeout', '5', wheel],
      `CUDA's crt/ headers are absent, and pip could not fetch them. Install ${wheel} beside PyTorch, or set CUDA_HOME to a CUDA toolkit.`,
      { env: pipVariables(draft) },
    );
  }
  await createOnce(crtFolder(), install, { onEvent });
  return fetchedCrtHeaders();
}

/** Finding no GPU is no obstacle: an image may be built on one machine and run on another. */
async function requireSupportedGpu(): Promise<void> {
  const gpu = await findGpu();
  if ('missing' in gpu) return;
  const otherBuild = 'install a PyTorch (2.11 or later) built for CUDA 12, or use --device cpu';
  if (gpu.computeCapability < 7.5) {
    throw new SetupError(
      `CUDA 13 needs compute capability 7.5, and the ${gpu.name} has ${gpu.computeCapability}: ${otherBuild}.`,
    );
  }
  if (parseInt(gpu.driver) < 580) {
    throw new SetupError(
      `CUDA 13 needs NVIDIA driver 580 or later, and this one is ${gpu.driver}. Upgrade it, ${otherBuild}.`,
    );
  }
}

/** Turns pip's output into events. */
function pipReporter(onEvent: Listener): (line: string) => void {
  let task = '';
  return (line) => {
    const wheel = /^\s*Downloading (?:\S*\/)?(\w+)-\S+\.whl \((.+)\)/.exec(line);
    const bytes = /^Progress (\d+) of ([1-9]\d*)/.exec(line);
    if (wheel) {
      task = `Fetching ${wheel[1]}`;
      onEvent({ type: 'notice', message: `${task} (${wheel[2]}).` });
    } else if (bytes && task) {
      onEvent({ type: 'progress', task, done: Number(bytes[1]), total: Number(bytes[2]), unit: 'bytes' });
    } else if (line.startsWith('Installing collected')) {
      onEvent({ type: 'notice', message: 'Unpacking PyTorch.' });
    }
  };
}

/** Removes what is never loaded. The licences stay, and so does the layout: the libraries use relative paths. */
async function prune(root: string, cuda: boolean): Promise<void> {
  async function remove(folder: string, unwanted: (name: string) => boolean): Promise<void> {
    const names = (await readdir(join(root, folder))).filter(unwanted);
    await Promise.all(names.map((name) => rm(join(root, folder, name), { recursive: true })));
  }
  await remove('.', (name) => ['bin', 'functorch', 'torchgen'].includes(name));
  await remove('torch', (name) => !['include', 'lib', 'version.py'].includes(name));
  await remove('torch/lib', (name) => /python/.test(name) || (!cuda && /cuda|nvshmem|nvrtc/.test(name)));
  if (!cuda) await remove('nvidia/cu13/lib', (name) => !/^lib(cudart|cupti)\.so/.test(name));
}
