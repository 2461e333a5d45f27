import { readEncoderTokenizer } from '../../data/tokenizer/encoder-tokenizer.js';
import type { Tokenizer } from '../../data/tokenizer/tokenizer.js';
import { InputError } from '../../errors.js';
import type { Observed } from '../../events.js';
import type { EncoderArchitecture } from '../../models/architecture.js';
import { openPretrained } from '../../models/encoders/pretrained.js';
import { resolveEncoder } from '../../models/hub/hub.js';
import { readLicence } from '../../models/hub/model-card.js';
import type { ParameterSpec } from '../../models/parameters.js';
import { checkpointFile, type Run, type RunRecord } from '../../run/folder.js';
import { withMergedWeights } from '../../run/stored-weights.js';

/** Gives nothing for a parameter that starts at random. */
export type ReadWeight = (spec: ParameterSpec) => Float32Array | undefined;

/** Where the weights come from. Its files are open while `use` runs. */
export type WeightSource = <Result>(use: (read: ReadWeight) => Result) => Result;

/** What a run starts from: a pretrained encoder, or an earlier run. */
export interface InitialWeights {
  encoder: RunRecord['encoder'];
  architecture: EncoderArchitecture;
  tokenizer: Tokenizer;
  weights: WeightSource;
}

export async function pretrainedWeights(
  { name, revision }: RunRecord['encoder'],
  { onEvent }: Observed,
): Promise<InitialWeights> {
  const resolved = await resolveEncoder(name, { revision, onEvent });
  const { architecture, read } = await openPretrained(resolved.folder);
  const tokenizer = await readEncoderTokenizer(resolved.folder);
  if (tokenizer.size > architecture.vocabulary) {
    throw new InputError(
      `${name}: the tokenizer has ${tokenizer.size} tokens but the weights have ${architecture.vocabulary}. ` +
        'Use the tokenizer that came with them.',
    );
  }
  return {
    encoder: { name, revision: resolved.revision, licence: readLicence(resolved.folder) },
    architecture,
    tokenizer,
    weights: (use) => use((spec) => (spec.pretrained ? read(spec) : undefined)),
  };
}

export function runWeights({ folder, record, tokenizer }: Run, keepsOutputLayer: boolean): InitialWeights {
  const file = checkpointFile(folder);
  const isNew = ({ name, adapts }: ParameterSpec): boolean =>
    adapts === true ||
    (name.startsWith('tagger.') && !record.architecture.tagger) ||
    (!keepsOutputLayer && name.startsWith('output.'));
  const weights: WeightSource = (use) =>
    withMergedWeights(file, (read) => use((spec) => (isNew(spec) ? undefined : read(spec))));
  return { encoder: record.encoder, architecture: record.architecture.encoder, tokenizer, weights };
}
