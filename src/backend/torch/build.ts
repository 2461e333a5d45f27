import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, resolve } from 'node:path';
import { createOnce } from '../../create-once.js';
import type { Observed } from '../../events.js';
import { cacheFolder, packageFile } from '../../paths.js';
import { runProgram } from '../../subprocess.js';
import type { TorchPackage } from './locate.js';
import { requireCompiler } from './prerequisites.js';

const FLAGS = [
  ...['-std=c++20', '-O2', '-shared', '-fPIC', '-fexceptions', '-fvisibility=hidden', '-s', '-w'],
  ...['-DNAPI_VERSION=8', '-DNAPI_CPP_EXCEPTIONS', '-D_GLIBCXX_USE_CXX11_ABI=1'],
];

function moduleFolder(name: string): string {
  return dirname(createRequire(import.meta.url).resolve(name));
}

/** Compiles the binding against `torch` unless the cache has it, and returns its path. It suits every Node. */
export async function buildBinding(torch: TorchPackage, { onEvent }: Observed): Promise<string> {
  const source = packageFile('src/backend/torch/binding.cc');
  const key = createHash('sha256')
    .update(readFileSync(source))
    .update(JSON.stringify([torch.folder, torch.version, process.arch, FLAGS]))
    .digest('hex');
  const binding = resolve(cacheFolder(), `binding-${key.slice(0, 16)}.node`);

  async function compile(draft: string): Promise<void> {
    const compiler = await requireCompiler();
    onEvent?.({
      type: 'notice',
      message: `Compiling the binding to PyTorch ${torch.version}. This is done once.`,
    });
    const lib = join(torch.folder, 'lib');
    const includes = [
      join(torch.folder, 'include'),
      join(torch.folder, 'include/torch/csrc/api/include'),
      moduleFolder('node-addon-api'),
      join(moduleFolder('node-api-headers'), 'include'),
    ];
    await runProgram(
      [
        ...[...compiler, ...FLAGS, ...includes.map((folder) => `-I${folder}`), source, '-o', draft],
        ...[`-L${lib}`, '-ltorch_cpu', '-lc10', '-ldl', '-Xlinker', '-rpath', '-Xlinker', lib],
      ],
      `The binding does not compile against ${torch.folder}.`,
      { env: { TMPDIR: dirname(draft) } },
    );
    // A libtorch may link and still not load, as when it wants a newer libstdc++ than the one Node has loaded.
    await runProgram(
      [process.execPath, '-e', 'require(process.argv[1])', draft],
      `The binding compiles against ${torch.folder} but does not load.`,
    );
  }

  await createOnce(binding, compile, { onEvent });
  return binding;
}
