// The main binding has been built and loaded with PyTorch 2.10.0, 2.11.0 and 2.16.0, and Gloo run with the last two.
// The NCCL part has been linked with the first two, and only compiled with the last.
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { basename, dirname, join, resolve } from 'node:path';
import { cacheFolder, packageFile } from '../../../base/paths.js';
import { notify, type Observed } from '../../../events.js';
import { createOnce } from '../../../io/create-once.js';
import { runProgram } from '../../../io/subprocess.js';
import { cudaLibraries, type TorchPackage } from './locate.js';
import { requireCompiler } from './prerequisites.js';

const FLAGS = [
  ...['-std=c++20', '-O2', '-shared', '-fPIC', '-fexceptions', '-fvisibility=hidden', '-s', '-w'],
  ...['-DNAPI_VERSION=8', '-DNAPI_CPP_EXCEPTIONS', '-D_GLIBCXX_USE_CXX11_ABI=1'],
];

function moduleFolder(name: string): string {
  return dirname(createRequire(import.meta.url).resolve(name));
}

const SOURCES = 'src/backend/torch/binding';
const HEADERS = ['node.h', 'heap.h'];

interface Addon {
  name: string;
  /** Its file in `SOURCES`. */
  file: string;
  description: string;
  /** Asked for only when there is something to compile. */
  extraFlags?: () => Promise<string[]>;
  /** Headers that are included but not shipped. Each is given as an empty file. */
  blankHeaders?: () => string[];
  /** The main binding and the libraries that it must load before this addon. */
  loadAfter?: string[];
}

const LOAD = `
const [addon, binding, ...libraries] = process.argv.slice(1);
for (const library of libraries) require(binding).loadLibrary(library);
require(addon);`;

/** Compiles the binding against `torch` unless the cache has it, and returns its path. It suits every Node. */
export function buildBinding(torch: TorchPackage, observed: Observed): Promise<string> {
  return buildAddon(torch, { name: 'binding', file: 'ops.cc', description: 'binding' }, observed);
}

/** To compile against CUDA's `headers`, the runtime's first, and link to libtorch's CUDA part. */
function cudaFlags(torch: TorchPackage, headers: string[]): string[] {
  const wheelRuntime = cudaLibraries(torch).find((path) => basename(path).startsWith('libcudart.so'));
  return [
    ...headers.map((folder) => `-I${folder}`),
    ...['-ltorch_cuda', '-lc10_cuda'],
    // NVIDIA's wheel has no unversioned name for -l to find.
    ...(wheelRuntime ? [wheelRuntime] : [`-L${join(headers[0]!, '../lib64')}`, '-lcudart']),
  ];
}

/** A missing symbol then fails the load, and not a call in the middle of training. */
const BIND_AT_LOAD = '-Wl,-z,now';

/** Likewise for the addon that captures CUDA graphs. It needs no GPU to build or load. */
export function buildGraphBinding(
  torch: TorchPackage,
  binding: string,
  findHeaders: () => Promise<string[]>,
  observed: Observed,
): Promise<string> {
  const addon: Addon = {
    name: 'graphs',
    file: 'cuda.cc',
    description: 'CUDA graph binding',
    extraFlags: async () => [...cudaFlags(torch, await findHeaders()), BIND_AT_LOAD],
    loadAfter: [binding, ...cudaLibraries(torch)],
  };
  return buildAddon(torch, addon, observed);
}

/** Likewise for the addon that joins ranks: with Gloo, and given a way to find its headers, with NCCL too. */
export function buildGroupBinding(
  torch: TorchPackage,
  binding: string,
  findNcclHeaders: (() => Promise<string[]>) | undefined,
  observed: Observed,
): Promise<string> {
  const gloo = join(torch.folder, 'include/torch/csrc/distributed/c10d/ProcessGroupGloo.hpp');
  const addon: Addon = {
    name: findNcclHeaders ? 'nccl' : 'gloo',
    file: 'group.cc',
    description: findNcclHeaders ? 'NCCL binding' : 'Gloo binding',
    extraFlags: async () => [
      ...['-DUSE_DISTRIBUTED', '-DUSE_C10D_GLOO', BIND_AT_LOAD],
      ...(findNcclHeaders ? ['-DUSE_C10D_NCCL', ...cudaFlags(torch, await findNcclHeaders())] : []),
    ],
    blankHeaders: () => [
      'nv/target',
      ...((existsSync(gloo) && readFileSync(gloo, 'utf8').match(/(?<=^#include <)gloo\/[^>]+/gm)) || []),
    ],
    loadAfter: [binding, ...(findNcclHeaders ? cudaLibraries(torch) : [])],
  };
  return buildAddon(torch, addon, observed);
}

async function buildAddon(
  torch: TorchPackage,
  { name, file, description, extraFlags, blankHeaders, loadAfter = [] }: Addon,
  { onEvent }: Observed,
): Promise<string> {
  const source = packageFile(`${SOURCES}/${file}`);
  const key = createHash('sha256')
    .update([file, ...HEADERS].map((part) => readFileSync(packageFile(`${SOURCES}/${part}`), 'utf8')).join())
    .update(JSON.stringify([torch.folder, torch.version, process.arch, FLAGS]))
    .digest('hex');
  const addon = resolve(cacheFolder(), `${name}-${key.slice(0, 16)}.node`);
  if (existsSync(addon)) return addon;
  // Outside createOnce, because this may fetch into the cache, which takes the same lock.
  const extra = (await extraFlags?.()) ?? [];

  async function compile(draft: string): Promise<void> {
    const compiler = await requireCompiler();
    notify(onEvent, `Compiling the ${description} to PyTorch ${torch.version}. This is done once.`);
    const lib = join(torch.folder, 'lib');
    const blanks = join(dirname(draft), 'include');
    for (const header of blankHeaders?.() ?? []) {
      await mkdir(dirname(join(blanks, header)), { recursive: true });
      await writeFile(join(blanks, header), '');
    }
    const includes = [
      blanks,
      join(torch.folder, 'include'),
      join(torch.folder, 'include/torch/csrc/api/include'),
      moduleFolder('node-addon-api'),
      join(moduleFolder('node-api-headers'), 'include'),
    ];
    await runProgram(
      [
        ...[...compiler, ...FLAGS, ...includes.map((folder) => `-I${folder}`), source, '-o', draft],
        ...[`-L${lib}`, ...extra, '-ltorch_cpu', '-lc10', '-ldl', '-Xlinker', '-rpath', '-Xlinker', lib],
      ],
      `The ${description} does not compile against ${torch.folder}.`,
      { env: { TMPDIR: dirname(draft) } },
    );
    // A libtorch may link and still not load, as when it wants a newer libstdc++ than the one Node has loaded.
    await runProgram(
      [process.execPath, '-e', LOAD, draft, ...loadAfter],
      `The ${description} compiles against ${torch.folder} but does not load.`,
    );
  }

  await createOnce(addon, compile, { onEvent });
  return addon;
}
