import { attempt, InputError, SetupError } from '../errors.js';
import { notify, type Observed } from '../events.js';
import type { Backend } from './backend.js';
import { findGpu, keepOnly } from './gpu.js';
import { type BackendName, type CaptureMode, describeRuntime, type RuntimeOptions } from './runtime.js';
import { openTensorflow } from './tensorflow/open.js';
import { isLibtorchLoaded } from './torch/aten.js';
import { openTorch } from './torch/open.js';

type OpenOptions = RuntimeOptions & Observed & { capture?: CaptureMode; suitsInt8?: boolean };

/** libtorch and libtensorflow each embed protobuf and OpenMP, so a process can hold only one of them. */
let loadedBackend: BackendName | undefined;

async function choose(options: OpenOptions): Promise<Backend> {
  const { backend = 'auto', device = 'auto', precision = 'auto', onEvent } = options;
  if (loadedBackend && backend !== 'auto' && backend !== loadedBackend) {
    throw new InputError(
      `This process has loaded the ${loadedBackend} backend and cannot also load ${backend}. Use another process.`,
    );
  }
  const found = device === 'cpu' ? undefined : await findGpu();
  if (found && 'missing' in found) {
    if (device === 'cuda') throw new SetupError(`--device cuda needs a usable GPU: ${found.missing}`);
    const message = `Using the CPU, as this machine's GPU cannot be used. ${found.missing}`;
    if (found.present) notify(onEvent, message);
  }
  const gpu = found && 'missing' in found ? undefined : found;
  if (gpu) keepOnly(gpu);

  const wanted = loadedBackend ?? backend;
  if (wanted === 'tensorflow') return openTensorflow({ device, precision });
  try {
    return await openTorch({ ...options, gpu, precision });
  } catch (torchError) {
    if (gpu && device === 'auto' && torchError instanceof SetupError) {
      const onCpu = await choose({ ...options, device: 'cpu' });
      notify(onEvent, `Using the CPU, as the ${gpu.name} cannot be used. ${torchError.message}`);
      return onCpu;
    }
    if (wanted === 'torch' || !(torchError instanceof SetupError) || isLibtorchLoaded()) {
      throw torchError;
    }
    const fallback = attempt(() => openTensorflow({ device, precision }));
    // The way to mend the default backend is the more useful message.
    if (!fallback) throw torchError;
    const message = `Using the slower tensorflow backend, as libtorch could not be set up. ${torchError.message}`;
    notify(onEvent, message);
    return fallback;
  }
}

/** Sets a backend up if need be. */
export async function startBackend(options: OpenOptions): Promise<Backend> {
  const opened = await choose(options);
  loadedBackend = opened.runtime.backend;
  return opened;
}

/** Likewise, and reports what it runs on. */
export async function openBackend(options: OpenOptions = {}): Promise<Backend> {
  const opened = await startBackend(options);
  notify(options.onEvent, describeRuntime(opened.runtime));
  return opened;
}

/** The same backend, but not in int8. */
export async function floatBackend(backend: Backend): Promise<Backend> {
  return backend.runtime.precision === 'int8'
    ? startBackend({ ...backend.runtime, precision: 'auto' })
    : backend;
}
