import { join } from 'node:path';
import { Tokenizer } from '../data/tokenizer.js';
import { InputError } from '../errors.js';
import type { Observed } from '../events.js';
import type { EncoderArchitecture } from '../models/architecture.js';
import { resolveEncoder } from '../models/hub.js';
import type { ParameterSpec } from '../models/parameters.js';
import { readEncoderArchitecture, readPretrained } from '../models/pretrained.js';
import type { SafetensorsFile } from '../models/safetensors.js';
import type { Config } from '../run/config.js';
import { checkpointFile, type Run, runFile, type RunRecord } from '../run/folder.js';
import { type Layer, readLayer, resolveConfig, settingOf } from '../run/resolve-config.js';
import { isSame } from './resume.js';

/** Where the weights come from. */
export interface WeightSource {
  file: string;
  /** Nothing for a parameter that starts at random. */
  read(stored: SafetensorsFile, spec: ParameterSpec): Float32Array | undefined;
}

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
    weights: {
      file: join(resolved.folder, 'model.safetensors'),
      read: (stored, spec) => (spec.depth === undefined ? undefined : readPretrained(stored, spec)),
    },
  };
}

export function checkpointSource(file: string, keepsOutputLayer = true): WeightSource {
  return {
    file,
    read: (stored, { name, shape }) =>
      keepsOutputLayer || !name.startsWith('output.') ? stored.read(name, shape) : undefined,
  };
}

export function runOrigin({ folder, record, tokenizer }: Run, keepsOutputLayer: boolean): Origin {
  const weights = checkpointSource(checkpointFile(folder), keepsOutputLayer);
  return { encoder: record.encoder, architecture: record.architecture.encoder, tokenizer, weights };
}

/** What the earlier run's weights fix. */
const FIXED = ['encoder.name', 'model.gruSize'];

/** The config of a run that starts from `earlier`: its settings are the defaults, but not its data or hardware. */
export function inheritedConfig(earlier: Run, given: Layer): Config {
  const stored = [...readLayer(runFile(earlier.folder, 'config'))];
  const isInherited = (key: string): boolean => /^(encoder|model|loss|lexicon)\b|^data\.maxLength$/.test(key);
  const inherited = new Map(stored.filter(([key]) => isInherited(key)));
  const [before, config] = [resolveConfig(inherited), resolveConfig(inherited, given)];
  for (const key of FIXED.filter((fixed) => !isSame(fixed, before, config))) {
    throw new InputError(
      `${key} is ${String(settingOf(before, key))} in ${earlier.folder}, and --init cannot change it to ` +
        `${String(settingOf(config, key))}. Leave one of the two out.`,
    );
  }
  return config;
}
