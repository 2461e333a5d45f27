import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import type * as ort from 'onnxruntime-common';
import { cacheFolder, packageFile } from '../../base/paths.js';
import { attempt, messageOf, SetupError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import { createOnce } from '../../io/create-once.js';
import { proxyFor } from '../../io/proxy.js';
import { runProgram } from '../../io/subprocess.js';
import { preloadCudaLibraries } from './onnx-cuda.js';

export type OnnxRuntime = typeof ort;

const PACKAGE = 'onnxruntime-node';
const require = createRequire(import.meta.url);

type RuntimeWanted = { cuda?: boolean } & Observed;

function cudaProvider(entry: string): string {
  return join(dirname(entry), '../bin/napi-v6/linux/x64/libonnxruntime_providers_cuda.so');
}

/** Runs the package's install script, which npm may have been told to skip. It has proxy variables of its own. */
async function fetchCudaProvider(prefix: string): Promise<void> {
  await runProgram(
    [process.execPath, join(prefix, 'node_modules', PACKAGE, 'script/install.js')],
    'Its CUDA provider could not be fetched from nuget.org.',
    {
      env: {
        ONNXRUNTIME_NODE_INSTALL: 'true',
        TMPDIR: dirname(prefix),
        GLOBAL_AGENT_HTTP_PROXY: proxyFor('https') || proxyFor('http'),
        GLOBAL_AGENT_NO_PROXY: process.env.no_proxy ?? process.env.NO_PROXY,
      },
    },
  );
}

/**
 * The package holds the CPU runtime, but its install script also downloads the CUDA provider, and where that fails
 * npm leaves the package out. Then it is fetched into the cache, with the provider only if that is wanted. Returns
 * its entry point.
 */
export async function prepareOnnxRuntime({ cuda = false, onEvent }: RuntimeWanted = {}): Promise<string> {
  const own = require(packageFile('package.json')) as { optionalDependencies: Record<string, string> };
  const version = own.optionalDependencies[PACKAGE]!.replace('^', '');
  const withCuda = join(cacheFolder(), `${PACKAGE}-${version}-cuda`);
  const installed = attempt(() => require.resolve(PACKAGE));
  if (installed && existsSync(cudaProvider(installed))) return installed;
  // A process can load only one copy, so the one with the provider serves the CPU too.
  const folder = cuda || existsSync(withCuda) ? withCuda : join(cacheFolder(), `${PACKAGE}-${version}`);
  if (installed && folder !== withCuda) return installed;

  async function install(draft: string): Promise<void> {
    const what = `ONNX Runtime ${version}${cuda ? ' with its CUDA provider' : ''}`;
    notify(onEvent, `Fetching ${what} into ${cacheFolder()}, once`);
    await runProgram(
      [
        ...['npm', 'install', '--prefix', draft, '--global=false', '--ignore-scripts'],
        ...['--no-audit', '--no-fund', `${PACKAGE}@${version}`],
      ],
      `npm could not fetch ${PACKAGE}, which runs bundles. Try again, or run: ${cuda ? '' : 'ONNXRUNTIME_NODE_INSTALL=skip '}npm install ${PACKAGE}`,
    );
    if (cuda) await fetchCudaProvider(draft);
  }
  await createOnce(folder, install, { onEvent });
  return require.resolve(PACKAGE, { paths: [folder] });
}

export async function loadOnnxRuntime(wanted: RuntimeWanted = {}): Promise<OnnxRuntime> {
  const entry = await prepareOnnxRuntime(wanted);
  if (wanted.cuda) {
    // The provider rounds fp32 products to TF32, and Node's binding passes no use_tf32. cuBLAS and cuDNN read this.
    process.env.NVIDIA_TF32_OVERRIDE ??= '0';
    await preloadCudaLibraries(cudaProvider(entry));
  }
  // Otherwise the runtime reports to its makers on the models that it loads.
  process.env.ORT_DISABLE_TELEMETRY ??= '1';
  try {
    return require(entry) as OnnxRuntime;
  } catch (error) {
    throw new SetupError(`${PACKAGE} does not load: ${messageOf(error)}`);
  }
}
