import { constants } from 'node:os';
import { basename } from 'node:path';
import { cudaMisfit, findCudaNeed } from '../../backend/torch/setup/cuda-support.js';
import { findFetchedTorches } from '../../backend/torch/setup/fetch.js';
import { findInstalledTorch, inspectTorch, nvidiaLibraries } from '../../backend/torch/setup/locate.js';
import { messageOf, SetupError } from '../../errors.js';
import { runProgram } from '../../io/subprocess.js';

/** What ONNX Runtime's Python package preloads. The provider links to some, and opens the others by name. */
const USED = /^lib(cublas|cublasLt|cudart|cudnn|cufft|curand|nvrtc|nvrtc-builtins)\.so/;

/** glibc's value, which Node does not list. */
const RTLD_NODELETE = 0x1000;

/** Node closes a library that turns out to be no addon, but this flag keeps it loaded. So no compiler is needed. */
function preload(library: string): void {
  try {
    process.dlopen({ exports: {} }, library, constants.dlopen.RTLD_LAZY | RTLD_NODELETE);
  } catch (error) {
    if (!/did not self-register/.test(messageOf(error))) throw new SetupError(messageOf(error));
  }
}

/** From the first PyTorch on this machine that is built for this CUDA and has NVIDIA's wheels beside it. */
async function librariesBesideTorch(major: number): Promise<string[]> {
  for (const folder of [
    process.env.BERT_DCA_TORCH,
    ...findFetchedTorches(true),
    await findInstalledTorch(),
  ]) {
    try {
      const all = folder ? nvidiaLibraries(inspectTorch(folder, { major })) : [];
      if (all.length > 0) return all.filter((path) => USED.test(basename(path)));
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
    }
  }
  return [];
}

/** Loads the CUDA libraries that ONNX Runtime's `provider` comes without, or throws the cause and the fix. */
export async function preloadCudaLibraries(provider: string): Promise<void> {
  // The package's name for its download, cuda12, does not say which CUDA the provider is linked to.
  const links = await runProgram(['ldd', provider], `${provider} cannot be read.`);
  const major = Number(/libcublas\.so\.(\d+)/.exec(links)?.[1]);
  if (!major) return;
  const misfit = cudaMisfit({ major, targets: [] }, await findCudaNeed());
  if (misfit) throw new SetupError(`Its CUDA provider ${misfit}.`);

  const libraries = await librariesBesideTorch(major);
  const absent = (links.match(/\S+(?= => not found)/g) ?? []).filter(
    (name) => USED.test(name) && !libraries.some((path) => basename(path) === name),
  );
  if (absent.length > 0) {
    throw new SetupError(
      `Its CUDA provider needs ${absent.join(', ')}. Run \`bert-dca setup --cuda ${major}\`, or put CUDA ${major} and cuDNN 9 on LD_LIBRARY_PATH.`,
    );
  }
  libraries.forEach(preload);
}
