import { existsSync } from 'node:fs';
import { readdir, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { cacheFolder } from '../../../base/paths.js';
import { SetupError } from '../../../errors.js';
import { type Listener, notify, type Observed } from '../../../events.js';
import { createOnce } from '../../../io/create-once.js';
import { runProgram } from '../../../io/subprocess.js';
import { CPU_BUILD, CUDA_BUILDS, type TorchBuild } from './builds.js';
import { cudaMisfit, type CudaNeed } from './cuda-support.js';
import { requireCompiler, requirePip } from './prerequisites.js';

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

function torchFolder({ version, cuda }: TorchBuild, cache = cacheFolder()): string {
  return resolve(cache, `torch-${version}-${process.arch}-${cuda ? 'cuda' : 'cpu'}`, 'torch');
}

/** The folders of the copies fetched earlier, best first. One with CUDA serves the CPU too. */
export function findFetchedTorches(cuda: boolean): string[] {
  const builds = cuda ? CUDA_BUILDS : [CPU_BUILD, ...CUDA_BUILDS];
  return builds.map((build) => torchFolder(build)).filter((folder) => existsSync(folder));
}

/** The newest build that suits the GPU. With none in sight it is the oldest, which runs on the most hosts. */
export function chooseCudaBuild(need: CudaNeed): TorchBuild {
  const suitable = CUDA_BUILDS.filter(({ cuda }) => !cudaMisfit(cuda, need));
  const chosen = suitable.at(need.gpu ? 0 : -1);
  if (chosen) return chosen;
  const { version, cuda } = CUDA_BUILDS.at(-1)!;
  const upgradeHelps = need.gpu && !cudaMisfit(cuda, { gpu: { ...need.gpu, newestCuda: Infinity } });
  const fix = upgradeHelps ? 'Upgrade the driver' : 'Install a PyTorch (2.10 or later) that is built for it';
  throw new SetupError(
    `No PyTorch that can be fetched will do: ${version} ${cudaMisfit(cuda, need)}. ${fix}, or use --device cpu.`,
  );
}

/** Fetches a libtorch into the cache, through pip so that the user's mirror and proxy apply. */
export async function fetchTorch(
  build: TorchBuild,
  { cache, onEvent }: { cache?: string } & Observed,
): Promise<string> {
  const { version, cuda, nvidiaWheels, downloadSize } = build;
  await requireCompiler();
  const pipVersion = await requirePip();
  const target = dirname(torchFolder(build, cache));

  async function install(draft: string): Promise<void> {
    const what = cuda ? `with CUDA ${cuda.major}` : 'for the CPU';
    notify(
      onEvent,
      `Fetching PyTorch ${version} ${what} (${downloadSize}) into ${target}. This is done once.`,
    );
    const countsBytes = pipVersion.localeCompare('24.1', 'en', { numeric: true }) >= 0;
    await runProgram(
      [
        ...[...pipInstall(draft), '--progress-bar', countsBytes ? 'raw' : 'off'],
        ...[`torch==${version}`, ...nvidiaWheels],
      ],
      `pip could not fetch PyTorch ${version}. Check the network, pip's settings and the free disk space (the wheels need glibc 2.28 or later), or set BERT_DCA_TORCH to an installed torch folder.`,
      { env: pipVariables(draft), onLine: onEvent && pipReporter(onEvent) },
    );
    await prune(draft, Boolean(cuda));
  }

  await createOnce(target, install, { onEvent });
  return torchFolder(build, cache);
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
    notify(onEvent, `Fetching CUDA's crt/ headers into ${crtFolder()}.`);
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

/** Turns pip's output into events. */
function pipReporter(onEvent: Listener): (line: string) => void {
  let task = '';
  return (line) => {
    const wheel = /^\s*Downloading (?:\S*\/)?(\w+)-\S+\.whl \((.+)\)/.exec(line);
    const bytes = /^Progress (\d+) of ([1-9]\d*)/.exec(line);
    if (wheel) {
      task = `Fetching ${wheel[1]}`;
      notify(onEvent, `${task} (${wheel[2]}).`);
    } else if (bytes && task) {
      onEvent({ type: 'progress', task, done: Number(bytes[1]), total: Number(bytes[2]), unit: 'bytes' });
    } else if (line.startsWith('Installing collected')) {
      notify(onEvent, 'Unpacking PyTorch.');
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
