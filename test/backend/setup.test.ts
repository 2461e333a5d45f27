import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { prepareTorch } from '../../src/backend/torch/setup/setup.js';
import { packageFile } from '../../src/base/paths.js';
import { SetupError } from '../../src/errors.js';
import type { ProgressEvent } from '../../src/events.js';
import { fakeProgram, scratchFolder, setVariables, startNode, writeFiles } from '../support/machine.js';

vi.setConfig({ testTimeout: 60_000 });

let emptyAddon: string;
let root: string;
let bin: string;
let cache: string;
let events: ProgressEvent[];

const prepare = (cuda = false) => prepareTorch({ cuda, onEvent: (event) => events.push(event) });
const notices = () => events.map((event) => (event.type === 'notice' ? event.message : '')).join('\n');
const calls = (log: string) =>
  existsSync(join(root, log)) ? readFileSync(join(root, log), 'utf8').trimEnd().split('\n') : [];

function fakeGpu(facts: string, banner = ''): void {
  fakeProgram(bin, 'nvidia-smi', `if [ $# = 0 ]; then echo '${banner}'; else echo '0, GPU-a, ${facts}'; fi`);
}

/** Writes the files of a torch wheel and NVIDIA's that set-up looks at, and returns the torch folder. */
function writeTorch(site: string, version: string, cuda = true): string {
  writeFiles(join(root, site), {
    'torch/version.py': `__version__ = '${version}'\ncuda: Optional[str] = ${cuda ? "'13.0'" : 'None'}\n`,
    'torch/include/ATen/Context.h': '',
    'torch/nn/__init__.py': '',
    'torch/lib/libtorch_cpu.so': '',
    'torch/lib/libtorch_python.so': '',
    ...(cuda && {
      'torch/lib/libtorch_cuda.so': '',
      'nvidia/cu13/include/cuda_runtime_api.h': '#define CUDART_VERSION  13000\n',
      'nvidia/cu13/lib/libcublas.so.13': '',
      'nvidia/cu13/lib/libcublasLt.so.13': '',
      'nvidia/cu13/lib/libcudart.so.13': '',
      'nvidia/cu13/lib/libnvrtc.alt.so.13': '',
      'nvidia/cudnn/lib/libcudnn.so.9': '',
    }),
  });
  return join(root, site, 'torch');
}

/** Makes it a build for this CUDA, with these kernels. */
function rebuild(folder: string, cuda: string, targets: string): string {
  const flags = targets.split(' ').map((target) => `-gencode;arch=compute_0,code=${target}`);
  writeFiles(folder, {
    'version.py': `__version__ = '2.10.0'\ncuda: Optional[str] = '${cuda}'\n`,
    'include/ATen/cuda/CUDAConfig.h': `#define NVCC_FLAGS_EXTRA "${flags.join(';')}"\n`,
  });
  return folder;
}

function fakePython({ installed = '', pip = 'echo pip 24.2 from here', afterUnpacking = '' } = {}): void {
  const script = `case "$1 $3" in
    "--version ") ;;
    "-m --version") ${pip} ;;
    "-m install")
      echo "$*" >> ${root}/pip.log
      printf '  Downloading torch-2.11.0-cp312.whl (2 kB)\\nProgress 1000 of 2000\\nProgress 2000 of 2000\\n'
      cp -r ${root}/wheels "$5"
      ${afterUnpacking} ;;
    *) echo ${installed}; test -n "${installed}" ;;
  esac`;
  fakeProgram(bin, 'python3', script);
}

function fakeCompiler(link = `cp ${emptyAddon} "$2"`): void {
  const script = `case "$*" in *-fsyntax-only*) exit ;; esac
    all="$*"; echo "$all" >> ${root}/c++.log
    while [ "$1" != -o ]; do shift; done
    ${link}`;
  fakeProgram(bin, 'c++', script);
}

beforeAll(() => {
  // Set-up loads what it has built, so the fake compiler must hand it a real addon.
  const folder = mkdtempSync(join(tmpdir(), 'bert-dca-'));
  emptyAddon = join(folder, 'empty.node');
  const headers = packageFile('node_modules/node-api-headers/include');
  execFileSync('c++', ['-shared', '-fPIC', `-I${headers}`, '-x', 'c++', '-', '-o', emptyAddon], {
    input: `#include <node_api.h>
      NAPI_MODULE_INIT() {
        napi_property_descriptor loadLibrary{"loadLibrary", 0, [](napi_env, napi_callback_info) { return napi_value(); }};
        return napi_define_properties(env, exports, 1, &loadLibrary), exports;
      }`,
  });
  return () => rmSync(folder, { recursive: true });
});

beforeEach(() => {
  root = scratchFolder();
  bin = join(root, 'bin');
  cache = join(root, 'cache');
  events = [];
  mkdirSync(bin);
  setVariables({
    PATH: bin,
    BERT_DCA_CACHE: cache,
    BERT_DCA_TORCH: undefined,
    CXX: undefined,
    CUDA_HOME: join(root, 'toolkit'),
    CUDA_VISIBLE_DEVICES: undefined,
  });
  writeTorch('wheels', '2.11.0+cu130');
  fakePython();
  fakeCompiler();
});

describe('an installed PyTorch', () => {
  test('is used with no download, and compiled against once for each version', async () => {
    const folder = writeTorch('site', '2.12.1+cpu', false);
    fakePython({ installed: folder });
    const first = await prepare();
    expect(first).toMatchObject({ source: 'installed', folder, version: '2.12.1+cpu', libraries: [] });
    expect(await prepare()).toEqual(first);
    expect(calls('c++.log')).toEqual([expect.stringContaining(`-rpath -Xlinker ${folder}/lib`)]);
    writeTorch('site', '3.0.0', false);
    expect((await prepare()).binding).not.toBe(first.binding);
    expect(calls('pip.log')).toEqual([]);
  });

  test('gives its CUDA libraries in loading order', async () => {
    fakePython({ installed: writeTorch('site', '2.11.0') });
    expect((await prepare(true)).libraries.map((path) => basename(path))).toEqual([
      ...['libtorch_global_deps.so', 'libcublasLt.so.13', 'libcublas.so.13'],
      ...['libcudnn.so.9', 'libcudart.so.13', 'libtorch_cuda.so'],
    ]);
  });

  test.each([
    ['2.9.1', false, /2\.9\.1, and 2\.10 or later/],
    ['2.12.0+cpu', true, /without CUDA/],
  ])('of version %s is passed over with the reason (cuda: %s)', async (version, cuda, reason) => {
    fakePython({ installed: writeTorch('site', version, false) });
    expect(await prepare(cuda)).toMatchObject({ source: 'fetched', cuda });
    expect(notices()).toMatch(reason);
  });

  test('that does not load is passed over', async () => {
    fakePython({ installed: writeTorch('site', '2.13.0') });
    fakeCompiler(`case "$all" in *${root}/site*) echo junk > "$2" ;; *) cp ${emptyAddon} "$2" ;; esac`);
    expect((await prepare()).source).toBe('fetched');
    expect(notices()).toMatch(/Passing over.*does not load/);
  });

  test('named by BERT_DCA_TORCH comes first, and is never replaced by another', async () => {
    await prepare();
    const folder = writeTorch('named', '2.11.0', false);
    setVariables({ BERT_DCA_TORCH: folder });
    expect(await prepare()).toMatchObject({ folder, source: 'installed' });
    await expect(prepare(true)).rejects.toThrow(/BERT_DCA_TORCH.*without CUDA/);
    setVariables({ BERT_DCA_TORCH: root });
    await expect(prepare()).rejects.toThrow(/BERT_DCA_TORCH.*has no version\.py/);
  });
});

describe.runIf(process.arch === 'x64')('the choice of a CUDA build', () => {
  const fetched = () => calls('pip.log').flatMap((call) => call.match(/torch==\S+/) ?? []);

  test.each([
    ['9.0, 580.65.06, H100', '2.11.0', 'cu13'],
    ['12.1, 610.10, GB10', '2.11.0', 'cu13'],
    ['7.5, 580.65.06, T4', '2.11.0', 'cu13'],
    ['[N/A], 580.65.06, Unknown', '2.11.0', 'cu13'],
    ['9.0, 575.57.08, H100', '2.10.0', 'cu12'],
    ['8.9, 535.183.01, L4', '2.10.0', 'cu12'],
    ['8.0, 525.60.13, A100', '2.10.0', 'cu12'],
    ['7.0, 580.65.06, V100', '2.10.0', 'cu12'],
  ])('for %s is PyTorch %s', async (facts, version, cudnn) => {
    fakeGpu(facts);
    expect((await prepare(true)).folder).toContain(`torch-${version}-x64-cuda`);
    expect(fetched()).toEqual([`torch==${version}`]);
    expect(calls('pip.log')[0]).toContain(`nvidia-cudnn-${cudnn}==`);
  });

  test('with no GPU in sight is the one that runs on the most hosts', async () => {
    await prepare(true);
    expect(fetched()).toEqual(['torch==2.10.0']);
  });

  test('can be made for other hosts, whatever is here', async () => {
    fakeGpu('9.0, 580.65.06, H100');
    fakePython({ installed: writeTorch('site', '2.11.0') });
    rebuild(join(root, 'wheels/torch'), '12.8', 'sm_70');
    await prepareTorch({ cuda: true, cudaMajor: 12, onEvent: (event) => events.push(event) });
    expect(fetched()).toEqual(['torch==2.10.0']);
    expect(notices()).toMatch(/Passing over.*built for CUDA 13, not 12/);
  });

  beforeEach(() => void rebuild(join(root, 'wheels/torch'), '12.8', 'sm_70 sm_75 sm_80 sm_90 sm_120'));

  test.each([
    ['8.9, 535.1, L4', '12.8', 'sm_80 sm_90'],
    ['6.1, 550.1, GTX 1080', '12.6', 'sm_50 sm_60 sm_70'],
    ['12.0, 580.1, RTX 5090', '12.6', 'sm_90 compute_90'],
    ['9.0, 580.1, H100', '13.0', 'sm_90a'],
    ['10.3, 580.1, B300', '13.0', 'sm_100f'],
  ])('for %s is an installed one for CUDA %s with %s', async (facts, cuda, targets) => {
    fakeGpu(facts);
    fakePython({ installed: rebuild(writeTorch('site', ''), cuda, targets) });
    expect((await prepare(true)).source).toBe('installed');
  });

  test.each([
    ['9.0, 550.54.15, H100', '13.0', 'sm_90', /driver 580 or later for CUDA 13, and this one is 550\.54\.15/],
    [
      '7.0, 580.1, V100',
      '13.0',
      'sm_75 compute_75',
      /no kernels for the V100, whose compute capability is 7\.0/,
    ],
    ['12.0, 580.1, RTX 5090', '12.6', 'sm_90', /no kernels for the RTX 5090/],
    ['8.0, 580.1, A100', '13.0', 'sm_86', /no kernels for the A100/],
    ['12.1, 580.1, GB10', '13.0', 'sm_120a', /no kernels for the GB10/],
  ])('for %s is not an installed one for CUDA %s with %s', async (facts, cuda, targets, reason) => {
    fakeGpu(facts);
    const folder = rebuild(writeTorch('site', ''), cuda, targets);
    fakePython({ installed: folder });
    expect((await prepare(true)).source).toBe('fetched');
    expect(notices()).toMatch(reason);
    setVariables({ BERT_DCA_TORCH: folder });
    await expect(prepare(true)).rejects.toThrow(reason);
    expect((await prepare(false)).folder).toBe(folder);
  });

  test("counts the newer CUDA that a container's libraries give to an old driver", async () => {
    fakeGpu(
      '9.0, 535.183.01, H100',
      '| NVIDIA-SMI 535.183.01  Driver Version: 535.183.01  CUDA Version: 13.0 |',
    );
    fakePython({ installed: writeTorch('site', '2.11.0') });
    expect((await prepare(true)).source).toBe('installed');
  });

  test('passes over an earlier fetch with the reason, and unlike hosts then share the cache', async () => {
    fakeGpu('9.0, 580.65.06, H100');
    const newer = rebuild((await prepare(true)).folder, '13.0', 'sm_90');
    fakeGpu('9.0, 535.183.01, H100');
    const older = (await prepare(true)).folder;
    expect(notices()).toMatch(/Passing over the PyTorch fetched earlier.*driver 580 or later/);
    events = [];
    expect((await prepare(true)).folder).toBe(older);
    expect(notices()).not.toMatch(/Passing over/);
    fakeGpu('9.0, 580.65.06, H100');
    expect((await prepare(true)).folder).toBe(newer);
    expect(fetched()).toEqual(['torch==2.11.0', 'torch==2.10.0']);
  });
});

describe('the CUDA graph binding', () => {
  const built = { binding: expect.stringMatching(/graphs-\w+\.node$/) };
  beforeEach(() => fakePython({ installed: writeTorch('site', '2.11.0') }));

  test.each(['site/nvidia/cu13/include', 'toolkit/include', 'site/triton/backends/nvidia/include'])(
    'takes crt/ from %s with no download, and is compiled once',
    async (folder) => {
      writeFiles(join(root, folder), { 'crt/host_defines.h': '' });
      expect((await prepare(true)).graphs).toEqual(built);
      await prepare(true);
      expect(calls('c++.log')).toEqual([
        expect.not.stringContaining('cuda.cc'),
        expect.stringContaining(`-I${join(root, folder)} -ltorch_cuda -lc10_cuda`),
      ]);
      expect(calls('pip.log')).toEqual([]);
    },
  );

  test('fetches crt/ when no copy is found', async () => {
    expect((await prepare(true)).graphs).toEqual(built);
    expect(calls('pip.log')).toEqual([expect.stringContaining('nvidia-cuda-crt==')]);
  });

  test('is missing offline without crt/, at no cost in compiling, until the headers come', async () => {
    fakePython({ installed: join(root, 'site/torch'), afterUnpacking: 'exit 1' });
    const missing = expect.stringMatching(/crt\/ headers are absent.*Install nvidia-cuda-crt/);
    expect(await prepare(true)).toMatchObject({ source: 'installed', graphs: { missing } });
    await prepare(true);
    expect(calls('c++.log')).toHaveLength(1);
    writeFiles(root, { 'toolkit/include/crt/host_defines.h': '' });
    expect((await prepare(true)).graphs).toEqual(built);
  });

  test("is not built with another CUDA's runtime headers", async () => {
    rmSync(join(root, 'site/nvidia/cu13/include'), { recursive: true });
    writeFiles(root, { 'toolkit/include/cuda_runtime_api.h': '#define CUDART_VERSION 12080\n' });
    expect((await prepare(true)).graphs).toEqual({
      missing: expect.stringMatching(/CUDA_HOME to a CUDA 13/),
    });
  });

  test('that does not compile leaves the rest usable', async () => {
    fakeCompiler(`case "$all" in *cuda.cc*) echo no such header; exit 1 ;; *) cp ${emptyAddon} "$2" ;; esac`);
    const missing = expect.stringMatching(/does not compile.*no such header/s);
    expect(await prepare(true)).toMatchObject({ source: 'installed', graphs: { missing } });
  });
});

describe('fetching', () => {
  test('for the CPU takes three wheels, shows progress and keeps only what is loaded', async () => {
    const { folder } = await prepare();
    expect(calls('pip.log')[0]!.match(/\S+(?===)/g)).toEqual([
      'torch',
      'nvidia-cuda-runtime',
      'nvidia-cuda-cupti',
    ]);
    expect(events).toContainEqual({
      type: 'progress',
      task: 'Fetching torch',
      done: 1000,
      total: 2000,
      unit: 'bytes',
    });
    expect(readdirSync(folder)).toEqual(['include', 'lib', 'version.py']);
    expect(readdirSync(join(folder, 'lib'))).toEqual(['libtorch_cpu.so']);
    expect(readdirSync(join(folder, '../nvidia/cu13/lib'))).toEqual(['libcudart.so.13']);
  });

  test('does not ask an old pip to count bytes', async () => {
    fakePython({ pip: 'echo pip 23.2.1 from here' });
    await prepare();
    expect(calls('pip.log')[0]).toContain('--progress-bar off');
  });

  test('is not repeated, and needs no tools afterwards; a CUDA copy serves the CPU', async () => {
    const first = await prepare(true);
    expect(calls('pip.log')[0]).toContain('nvidia-cudnn-cu');
    rmSync(bin, { recursive: true });
    events = [];
    expect(await prepare(true)).toEqual(first);
    expect(await prepare(false)).toEqual({ ...first, cuda: false, libraries: [], graphs: undefined });
    expect(events).toEqual([]);
  });

  test('by several callers at once is done once', async () => {
    const [first, ...others] = await Promise.all([prepare(), prepare(), prepare()]);
    expect(others).toEqual([first, first]);
    expect(calls('pip.log')).toHaveLength(1);
    expect(calls('c++.log')).toHaveLength(1);
  });

  test.each(['INT', 'KILL'])(
    'stopped by SIG%s leaves nothing that the next run trusts or keeps',
    async (signal) => {
      const child = startNode(
        `import { prepareTorch } from './src/backend/torch/setup/setup.ts'; await prepareTorch({ cuda: false });`,
      );
      fakePython({ afterUnpacking: `rm "$5/torch/version.py"; kill -${signal} ${child.pid}; exit 1` });
      expect(await once(child, 'exit')).toEqual([null, `SIG${signal}`]);
      fakePython();
      const { binding, version } = await prepare();
      expect(version).toBe('2.11.0+cu130');
      expect(readdirSync(cache)).toEqual([basename(binding), `torch-2.11.0-${process.arch}-cpu`]);
    },
  );
});

describe('failures', () => {
  const gpu = (facts: string) => () => fakeGpu(facts);

  test.each([
    ['no compiler', () => rmSync(join(bin, 'c++')), /apt install g\+\+/],
    ['a wrong CXX', () => setVariables({ CXX: 'clang++-3' }), /`clang\+\+-3` is missing/],
    ['no python3', () => rmSync(join(bin, 'python3')), /apt install python3 python3-pip/],
    ['no pip', () => fakePython({ pip: 'exit 1' }), /apt install python3-pip/],
    ['an old driver', gpu('8.0, 515.65.01, A100'), /driver 5\d\d or later.*515\.65\.01\. Upgrade the driver/],
    ['an old GPU', gpu('6.0, 580.65.06, P100'), /no kernels for the P100.*Install a PyTorch/],
    [
      'a cache inside a file',
      () => setVariables({ BERT_DCA_CACHE: join(bin, 'c++/cache') }),
      /Cannot write to/,
    ],
  ])('%s is reported before any download', async (_, arrange, message) => {
    arrange();
    const failure = prepare(true);
    await expect(failure).rejects.toThrow(SetupError);
    await expect(failure).rejects.toThrow(message);
    expect(calls('pip.log')).toEqual([]);
  });

  test('a failed download shows the end of its output and keeps nothing', async () => {
    fakePython({ afterUnpacking: 'echo "ERROR: connection reset" >&2; exit 1' });
    await expect(prepare()).rejects.toThrow(/could not fetch.*connection reset/s);
    expect(readdirSync(cache)).toEqual([]);
  });

  test('a failed build shows the end of its output and keeps the download', async () => {
    fakeCompiler('echo half > "$2"; echo "error: out of memory" >&2; exit 1');
    await expect(prepare()).rejects.toThrow(/does not compile.*out of memory/s);
    fakeCompiler();
    await prepare();
    expect(calls('pip.log')).toHaveLength(1);
  });

  test('another platform is refused', async () => {
    const platform = vi.spyOn(process, 'platform', 'get').mockReturnValue('darwin');
    onTestFinished(() => platform.mockRestore());
    await expect(prepare()).rejects.toThrow(/needs Linux.*darwin/);
  });
});
