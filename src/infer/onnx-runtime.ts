import { createRequire } from 'node:module';
import { join } from 'node:path';
import type * as ort from 'onnxruntime-common';
import { createOnce } from '../create-once.js';
import { messageOf, SetupError } from '../errors.js';
import type { Observed } from '../events.js';
import { cacheFolder, packageFile } from '../paths.js';
import { runProgram } from '../subprocess.js';

export type OnnxRuntime = typeof ort;

const PACKAGE = 'onnxruntime-node';
const require = createRequire(import.meta.url);

/**
 * The package holds the CPU runtime, but its install script also downloads CUDA files, and where that fails npm
 * leaves the package out. Then it is fetched into the cache, without the script. Returns its entry point.
 */
export async function prepareOnnxRuntime({ onEvent }: Observed = {}): Promise<string> {
  try {
    return require.resolve(PACKAGE);
  } catch {
    const own = require(packageFile('package.json')) as { optionalDependencies: Record<string, string> };
    const version = own.optionalDependencies[PACKAGE]!.replace('^', '');
    const folder = join(cacheFolder(), `${PACKAGE}-${version}`);
    async function install(draft: string): Promise<void> {
      onEvent?.({ type: 'notice', message: `Fetching ONNX Runtime ${version} into ${cacheFolder()}, once` });
      await runProgram(
        [
          'npm',
          'install',
          '--prefix',
          draft,
          '--global=false',
          '--ignore-scripts',
          '--no-audit',
          '--no-fund',
          `${PACKAGE}@${version}`,
        ],
        `npm could not fetch ${PACKAGE}, which runs bundles. Try again, or run: ONNXRUNTIME_NODE_INSTALL=skip npm install ${PACKAGE}`,
      );
    }
    await createOnce(folder, install, { onEvent });
    return require.resolve(PACKAGE, { paths: [folder] });
  }
}

export async function loadOnnxRuntime(observer: Observed = {}): Promise<OnnxRuntime> {
  const entry = await prepareOnnxRuntime(observer);
  // Otherwise the runtime reports to its makers on the models that it loads.
  process.env.ORT_DISABLE_TELEMETRY ??= '1';
  try {
    return require(entry) as OnnxRuntime;
  } catch (error) {
    throw new SetupError(`${PACKAGE} does not load: ${messageOf(error)}`);
  }
}
