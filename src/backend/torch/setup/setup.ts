import { resolve } from 'node:path';
import { SetupError } from '../../../errors.js';
import { notify, type Observed } from '../../../events.js';
import { buildBinding, buildGraphBinding, buildGroupBinding } from './build.js';
import { CPU_BUILD } from './builds.js';
import { findCudaHeaders, findNcclHeaders } from './cuda-headers.js';
import { findCudaNeed } from './cuda-support.js';
import { chooseCudaBuild, fetchTorch, findFetchedTorches } from './fetch.js';
import { cudaLibraries, findInstalledTorch, inspectTorch, type TorchPackage } from './locate.js';
import { requireCompiler, requireSupportedPlatform } from './prerequisites.js';

export interface PreparedTorch {
  /** The built .node file. */
  binding: string;
  /** Shared objects to load globally, in this order, before any device query. Empty unless `cuda`. */
  libraries: string[];
  /** With `cuda`: the .node file of the graph functions, to load after `libraries`, or the cause and the fix. */
  graphs?: { binding: string } | { missing: string };
  version: string;
  cuda: boolean;
  source: 'installed' | 'fetched';
  /** The torch package's folder. */
  folder: string;
}

/** Training can go on without graphs, so a failure here is reported and not thrown. */
async function prepareGraphs(
  torch: TorchPackage,
  binding: string,
  observed: Observed,
): Promise<PreparedTorch['graphs']> {
  try {
    return {
      binding: await buildGraphBinding(torch, binding, () => findCudaHeaders(torch, observed), observed),
    };
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    return { missing: error.message };
  }
}

/** Builds the addon that only training with several ranks needs, and returns its path. */
export function prepareGroup({ folder, cuda, binding }: PreparedTorch, observed: Observed): Promise<string> {
  const torch = inspectTorch(folder);
  return buildGroupBinding(
    torch,
    binding,
    cuda ? () => findNcclHeaders(torch, observed) : undefined,
    observed,
  );
}

interface TorchWanted extends Observed {
  cuda: boolean;
  /** With `cuda`: the major version to set up. By default it follows from the driver and the card. */
  cudaMajor?: number;
}

/** Finds or fetches libtorch and builds the binding to it. Each slow step is done once and cached. */
export async function prepareTorch({ cuda, cudaMajor, onEvent }: TorchWanted): Promise<PreparedTorch> {
  requireSupportedPlatform();
  const need = cuda ? await findCudaNeed(cudaMajor) : undefined;

  async function prepare(folder: string, source: PreparedTorch['source']): Promise<PreparedTorch> {
    const torch = inspectTorch(folder, need);
    const binding = await buildBinding(torch, { onEvent });
    return {
      binding,
      libraries: cuda ? cudaLibraries(torch) : [],
      ...(cuda && { graphs: await prepareGraphs(torch, binding, { onEvent }) }),
      version: torch.version,
      cuda,
      source,
      folder,
    };
  }

  const named = process.env.BERT_DCA_TORCH;
  if (named) {
    return prepare(resolve(named), 'installed').catch((error: unknown) => {
      throw error instanceof SetupError
        ? new SetupError(`BERT_DCA_TORCH cannot be used. ${error.message}`)
        : error;
    });
  }

  // An earlier fetch comes first: it saves starting Python, and results don't change with the active venv.
  const unsuitable: string[] = [];
  for (const folder of findFetchedTorches(cuda)) {
    try {
      inspectTorch(folder, need);
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      unsuitable.push(error.message);
      continue;
    }
    return prepare(folder, 'fetched');
  }
  // Only now, as the unlike hosts of a cluster may share a cache that has a copy for each.
  for (const reason of unsuitable) {
    notify(onEvent, `Passing over the PyTorch fetched earlier. ${reason}`);
  }

  const installed = await findInstalledTorch();
  if (installed) {
    try {
      return await prepare(installed, 'installed');
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      // Without a compiler, the fault is not this PyTorch's and another would not help.
      await requireCompiler();
      notify(onEvent, `Passing over the installed PyTorch. ${error.message}`);
    }
  }
  return prepare(await fetchTorch(need ? chooseCudaBuild(need) : CPU_BUILD, { onEvent }), 'fetched');
}
