import { join } from 'node:path';
import { Tokenizer } from '../data/tokenizer.js';
import { InputError } from '../errors.js';
import type { Observed } from '../events.js';
import type { EncoderArchitecture } from '../models/architecture.js';
import { resolveEncoder } from '../models/hub.js';
import type { ParameterSpec } from '../models/parameters.js';
import { readEncoderArchitecture, readPretrained } from '../models/pretrained.js';
import { withSafetensors } from '../models/safetensors.js';

import { checkpointFile, type Run, type RunRecord } from '../run/folder.js';

/** Gives nothing for a parameter that starts at random. */
export type ReadWeight = (spec: ParameterSpec) => Float32Array | undefined;

/** Where the weights come from. Its files are open while `use` runs. */
export type WeightSource = <Result>(use: (read: ReadWeight) => Result) => Result;

/** What a run starts from: a pretrained encoder, or an earlier run. */
export interface Origin {
  encoder: RunRecord['encoder'];
  architecture: EncoderArchitecture;
  tokenizer: Tokenizer;
  weights: WeightSource;
}

export async function pretrainedOrigin(
  { name, revision }: RunRecord['encoder'],
  { onEvent }: Observed,
): Promise<Origin> {
  const resolved = await resolveEncoder(name, { revision, onEvent });
  const architecture = readEncoderArchitecture(resolved.folder);
  const tokenizer = Tokenizer.fromFile(join(resolved.folder, 'tokenizer.json'));
  if (tokenizer.size > architecture.vocabulary) {
    throw new InputError(
      `${name}: tokenizer.json has ${tokenizer.size} tokens but the weights have ${architecture.vocabulary}. ` +
        'Use the tokenizer that came with them.',
    );
  }
  return {
    encoder: { name, revision: resolved.revision },
    architecture,
    tokenizer,
    weights: (use) =>
      withSafetensors(join(resolved.folder, 'model.safetensors'), (stored) =>
        use((spec) => (spec.depth === undefined ? undefined : readPretrained(stored, spec))),
      ),
  };
}

export function checkpointSource(file: string, keepsOutputLayer = true): WeightSource {
  return (use) =>
    withSafetensors(file, (stored) =>
      use(({ name, shape }) =>
        keepsOutputLayer || !name.startsWith('output.') ? stored.read(name, shape) : undefined,
      ),
    );
}

export function runOrigin({ folder, record, tokenizer }: Run, keepsOutputLayer: boolean): Origin {
  const weights = checkpointSource(checkpointFile(folder), keepsOutputLayer);
  return { encoder: record.encoder, architecture: record.architecture.encoder, tokenizer, weights };
}
