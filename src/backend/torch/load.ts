import { createRequire } from 'node:module';
import { messageOf, SetupError } from '../../errors.js';
import type { Observed } from '../../events.js';
import { aten, binding, loadBinding, scoped } from './aten.js';
import type { CudaBinding } from './graphs.js';
import { type PreparedTorch, prepareGroup, prepareTorch } from './setup/setup.js';

let loaded: PreparedTorch | undefined;
let cudaPart: CudaBinding | { missing: string } | undefined;

/** Once libtorch has been loaded with CUDA. */
export function cudaBinding(): CudaBinding | { missing: string } {
  return cudaPart!;
}

interface LoadOptions extends Observed {
  /** Called with libtorch's version just before CUDA starts. It may give a reason to do without graphs. */
  probe?: (version: string) => Promise<string | undefined>;
}

/** Sets libtorch up and loads it, once for the process. Returns its version. */
export async function loadLibtorch(cuda: boolean, { onEvent, probe }: LoadOptions): Promise<string> {
  if (loaded && (!cuda || cudaPart)) return loaded.version;
  // Once it has run an op, libtorch remembers that it had no CUDA library.
  if (loaded) {
    throw new SetupError(
      'This process has loaded libtorch without CUDA. Use the GPU first, or another process.',
    );
  }
  const torch = await prepareTorch({ cuda, onEvent });
  const missing = torch.graphs && 'binding' in torch.graphs && (await probe?.(torch.version));
  if (missing) torch.graphs = { missing };
  // oneDNN and its wrapper would each keep a thousand kernels, one for each shape met: about 1 GB in all.
  process.env.ONEDNN_PRIMITIVE_CACHE_CAPACITY ??= '384';
  process.env.LRU_CACHE_CAPACITY ??= '1';
  // By default idle OpenMP threads spin 300 times as long, and training crawls once anything else wants a core.
  process.env.GOMP_SPINCOUNT ??= '1000';
  try {
    loadBinding(torch.binding);
    loaded = torch;
    if (cuda) startCuda(torch);
  } catch (error) {
    const advice = cuda
      ? 'Check the driver with nvidia-smi, or pass --device cpu.'
      : 'Set BERT_DCA_TORCH to the folder of another PyTorch, or pass --backend tensorflow.';
    throw new SetupError(`libtorch in ${torch.folder} did not start: ${messageOf(error)}\n${advice}`);
  }
  return torch.version;
}

/** Adds the ops `group::*` to a libtorch that has been loaded. */
export async function loadGroupOps(observed: Observed): Promise<void> {
  createRequire(import.meta.url)(await prepareGroup(loaded!, observed));
}

function startCuda({ libraries, graphs }: PreparedTorch): void {
  for (const library of libraries) binding.loadLibrary(library);
  binding.initCuda();
  // cuDNN's masked attention can give NaN gradients at some lengths.
  binding.allowCudnnAttention(false);
  // A GPU too old or too new for this build fails only when a kernel runs.
  scoped(() => aten('_to_copy', aten('ones', [2], null, null, 'cuda'), null, null, 'cpu'));
  if (!graphs || 'missing' in graphs) cudaPart = graphs;
  else {
    const cuda = createRequire(import.meta.url)(graphs.binding) as CudaBinding;
    // The default stream cannot be captured, and with one stream for all work, nothing needs synchronising.
    cuda.useSideStream();
    cudaPart = cuda;
  }
}
