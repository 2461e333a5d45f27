// Gets everything that the tests need. The heavy parts live in the user's cache and the checkout's .cache links to
// them, so another clone on the same machine is ready at once.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readFile, readlink, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { CUDA_12, CUDA_BUILDS } from '../src/backend/torch/setup/builds.js';
import { fetchTorch } from '../src/backend/torch/setup/fetch.js';
import { requireCompiler } from '../src/backend/torch/setup/prerequisites.js';
import { prepareTorch } from '../src/backend/torch/setup/setup.js';
import { cacheFolder, packageFile } from '../src/base/paths.js';
import { BertDcaError, SetupError } from '../src/errors.js';
import type { ProgressEvent } from '../src/events.js';
import { prepareOnnxRuntime } from '../src/infer/engines/onnx-runtime.js';
import { createOnce } from '../src/io/create-once.js';
import { runProgram, tryProgram } from '../src/io/subprocess.js';
import { resolveEncoder } from '../src/models/hub/hub.js';

const TFJS_NODE = '@tensorflow/tfjs-node-gpu';
const TFJS_NODE_VERSION = '4.22.0';
const testCache = resolve(cacheFolder(), 'tests');

function onEvent(event: ProgressEvent): void {
  if (event.type === 'notice') console.error(event.message);
  else if (event.type === 'progress' && event.done === event.total) console.error(`${event.task}: done.`);
}

async function linkIntoCheckout(name: string, target: string): Promise<void> {
  const link = packageFile(`.cache/${name}`);
  if ((await readlink(link).catch(() => undefined)) === target) return;
  await mkdir(dirname(link), { recursive: true });
  const draft = `${link}.${process.pid}`;
  await symlink(target, draft);
  await rename(draft, link);
}

async function preparePython(): Promise<void> {
  const requirements = packageFile('test/reference/requirements.txt');
  const key = createHash('sha256')
    .update(await readFile(requirements))
    .digest('hex');
  const venv = join(testCache, `python-${key.slice(0, 16)}`);
  const python = join(venv, 'bin/python');
  // A venv can't be moved, so it is made in place and a marker says that it is whole.
  const marker = `${venv}.ready`;
  if (!existsSync(python)) await rm(marker, { force: true });

  async function install(draft: string): Promise<void> {
    console.error('Installing PyTorch and transformers, which the tests compare with (5 GB on disk).');
    await runProgram(
      ['python3', '-m', 'venv', '--clear', venv],
      'The tests need Python 3.11 or later with venv: `sudo apt install python3-venv`.',
    );
    await runProgram(
      [python, '-m', 'pip', 'install', '--no-compile', '--no-input', '--requirement', requirements],
      `pip could not install ${requirements}, which needs Python 3.11 or later.`,
      { env: { TMPDIR: dirname(draft) } },
    );
    await writeFile(draft, '');
  }

  await createOnce(marker, install, { onEvent });
  await linkIntoCheckout('python', venv);
}

/** Does what the package's install script does, but with conda-forge's libtensorflow in place of its download. */
async function buildTfjsNode(draft: string): Promise<void> {
  console.error(`Building ${TFJS_NODE} against conda-forge's libtensorflow.`);
  const compiler = await requireCompiler();
  await runProgram(
    [
      'npm',
      'install',
      '--prefix',
      draft,
      '--ignore-scripts',
      '--no-audit',
      `${TFJS_NODE}@${TFJS_NODE_VERSION}`,
    ],
    `npm could not fetch ${TFJS_NODE}.`,
  );
  const folder = join(draft, 'node_modules', TFJS_NODE);
  const deps = join(folder, 'deps');
  await runProgram(
    [
      'micromamba',
      'create',
      '-y',
      '-p',
      deps,
      '--override-channels',
      '-c',
      'conda-forge',
      'libtensorflow=2.8.0=cpu*',
    ],
    'micromamba could not fetch libtensorflow.',
  );
  const binding = join(folder, 'lib/napi-v8/tfjs_binding.node');
  await mkdir(dirname(binding), { recursive: true });
  await runProgram(
    [
      ...[...compiler, '-std=c++17', '-O2', '-shared', '-fPIC', '-w', '-DNAPI_VERSION=8', '-o', binding],
      ...[`-I${deps}/include`, `-I${packageFile('node_modules/node-api-headers/include')}`],
      ...['tfjs_backend.cc', 'tfjs_binding.cc'].map((file) => join(folder, 'binding', file)),
      ...[`-L${deps}/lib`, '-ltensorflow', '-ltensorflow_framework', '-Wl,-rpath,$ORIGIN/../../deps/lib'],
    ],
    `The binding of ${TFJS_NODE} does not compile.`,
  );
  await runProgram(
    [process.execPath, '-e', 'require(process.argv[1])', folder],
    `${TFJS_NODE} does not load.`,
  );
}

async function prepareTensorflow(): Promise<void> {
  const built = join(testCache, `tfjs-node-gpu-${TFJS_NODE_VERSION}-${process.arch}`);
  if (!existsSync(built)) {
    const installed = packageFile(`node_modules/${TFJS_NODE}`);
    const load = await tryProgram([process.execPath, '-e', 'require(process.argv[1])', installed]);
    if (load.outcome === 'succeeded') return linkIntoCheckout('tfjs-node-gpu', installed);
    if ((await tryProgram(['micromamba', '--version'])).outcome !== 'succeeded') {
      const problem = `${TFJS_NODE} does not load, and building it needs micromamba on the PATH.`;
      if (process.env.CI) throw new SetupError(problem);
      return console.error(`${problem} The tensorflow tests will be skipped.`);
    }
    await createOnce(built, buildTfjsNode, { onEvent });
  }
  await linkIntoCheckout('tfjs-node-gpu', join(built, 'node_modules', TFJS_NODE));
}

/** The references' PyTorch is built for CUDA 13. This one is as large again, so only CI fetches it. */
async function prepareCuda12(): Promise<void> {
  if (!process.env.CI || !CUDA_BUILDS.includes(CUDA_12)) return;
  await linkIntoCheckout('cuda-12', dirname(await fetchTorch(CUDA_12, { cache: testCache, onEvent })));
}

try {
  await prepareTorch({ cuda: false, onEvent });
  await resolveEncoder('sentence-transformers/all-MiniLM-L6-v2', { onEvent });
  await prepareOnnxRuntime({ onEvent });
  await prepareTensorflow();

  await preparePython();
  await prepareCuda12();
} catch (error) {
  if (!(error instanceof BertDcaError)) throw error;
  console.error(error.message);
  process.exitCode = 1;
}
