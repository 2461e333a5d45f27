import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import util from 'node:util';
import * as tf from '@tensorflow/tfjs';
import { messageOf, SetupError } from '../../errors.js';

const PACKAGE = '@tensorflow/tfjs-node-gpu';
const require = createRequire(import.meta.url);

/** Registers TF.js's 'tensorflow' backend.  */
export function loadTensorflow(): void {
  if (tf.findBackendFactory('tensorflow')) return;
  process.env.TF_CPP_MIN_LOG_LEVEL ??= '3';
  restoreUtilFunctions();
  const folder = process.env.BERT_DCA_TFJS_NODE;
  try {
    const entry = require.resolve(folder ? resolve(folder) : PACKAGE);
    shareTfjs(entry);
    const previous = tf.getBackend();
    require(entry);
    // Loading it makes it the current backend, even if the caller's own code had chosen another.
    if (previous) void tf.setBackend(previous);
  } catch (error) {
    const [cause] = messageOf(error).split('\n');
    throw new SetupError(
      `The tensorflow backend needs ${PACKAGE}, which does not load${folder ? ` from BERT_DCA_TFJS_NODE=${folder}` : ''}: ${cause}\n` +
        `Install it with \`npm install ${PACKAGE}@4.22\` (its install script downloads TensorFlow), or set BERT_DCA_TFJS_NODE to the folder of a built copy.`,
    );
  }
}

/** Whether TensorFlow has a GPU device. Lacking a CUDA library, it takes the CPU and only logs that. */
export function tensorflowHasGpu(): boolean {
  loadTensorflow();
  return (tf.findBackend('tensorflow') as { isUsingGpuDevice?: boolean }).isUsingGpuDevice === true;
}

/** The package calls two functions that Node 23 removed, and that Node 22 warns about. */
function restoreUtilFunctions(): void {
  Object.assign(util, {
    isArray: Array.isArray,
    isNullOrUndefined: (value: unknown) => value === null || value === undefined,
  });
}

/** A copy of the package kept elsewhere has a TF.js of its own. This hands it ours instead. */
function shareTfjs(entry: string): void {
  const ours = createRequire(require.resolve('@tensorflow/tfjs'));
  for (const name of ['@tensorflow/tfjs', '@tensorflow/tfjs-core']) {
    ours(name);
    require.cache[createRequire(entry).resolve(name)] = require.cache[ours.resolve(name)];
  }
}
