import { findGpu } from '../backend/gpu.js';
import type { RuntimeOptions } from '../backend/runtime.js';
import { prepareGroup, prepareTorch } from '../backend/torch/setup/setup.js';
import { InputError } from '../errors.js';
import type { Observed } from '../events.js';
import { prepareOnnxRuntime } from '../infer/engines/onnx-runtime.js';
import { resolveEncoder } from '../models/hub/hub.js';

export interface SetupOptions extends Pick<RuntimeOptions, 'device'>, Observed {
  /** The major version of CUDA to set up, whatever GPU is here. By default it follows from the driver and the card. */
  cuda?: 12 | 13;
  /** Hugging Face names to download too. */
  encoders?: string[];
  /** Also build what training with several ranks needs. */
  ranks?: boolean;
}

export interface SetupResult {
  torch: { version: string; cuda: boolean; source: 'installed' | 'fetched'; folder: string };
  /** The entry point of onnxruntime-node. */
  onnxRuntime: string;
  /** The folder of each encoder, by name. */
  encoders: Record<string, string>;
}

/** Does first-use set-up ahead of time. `cuda` needs no GPU here, since an image is often built without one. */
export async function setup({
  device = 'auto',
  cuda: cudaMajor,
  encoders = [],
  ranks = false,
  onEvent,
}: SetupOptions = {}): Promise<SetupResult> {
  if (cudaMajor && device === 'cpu') throw new InputError('--cuda and --device cpu conflict. Leave one out.');
  const wantsCuda =
    device === 'auto' ? cudaMajor !== undefined || !('missing' in (await findGpu())) : device === 'cuda';
  const torch = await prepareTorch({ cuda: wantsCuda, cudaMajor, onEvent });
  if (ranks) await prepareGroup(torch, { onEvent });
  const { version, cuda, source, folder } = torch;
  const onnxRuntime = await prepareOnnxRuntime({ onEvent });
  const result: SetupResult = { torch: { version, cuda, source, folder }, onnxRuntime, encoders: {} };
  for (const name of encoders) result.encoders[name] = (await resolveEncoder(name, { onEvent })).folder;
  return result;
}
