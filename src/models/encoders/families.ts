import { join } from 'node:path';
import { z } from 'zod';
import { InputError } from '../../errors.js';
import { readJson } from '../../io/files.js';
import type { EncoderArchitecture } from '../architecture.js';
import { bert } from './bert.js';
import type { EncoderConfig, EncoderFamily } from './family.js';
import { modernBert } from './modernbert.js';

/** By the name that an architecture's `family` gives. */
const FAMILIES: Record<string, EncoderFamily> = { bert, modernbert: modernBert };

const CONFIGS = new Map(Object.values(FAMILIES).flatMap(({ configs }) => Object.entries(configs)));

export function familyOf({ family = 'bert' }: EncoderArchitecture): EncoderFamily {
  if (Object.hasOwn(FAMILIES, family)) return FAMILIES[family]!;
  throw new InputError(`This release has no "${family}" encoder. Upgrade bert-dca.`);
}

/** Configs from before 2020, FinBERT's among them, have no model_type. */
const modelType = z
  .object({
    model_type: z.string().optional(),
    architectures: z.array(z.string()).nullish(),
    dim: z.int().positive().optional(),
  })
  .transform(({ model_type, architectures, dim }) => {
    if (model_type) return model_type;
    if (dim) return 'distilbert';
    return /^(XLM)?Roberta/.test(architectures?.[0] ?? '') ? 'roberta' : 'bert';
  });

export function readEncoderConfig(folder: string): EncoderConfig {
  const file = join(folder, 'config.json');
  const type = readJson(file, modelType);
  const schema = CONFIGS.get(type);
  if (!schema) {
    throw new InputError(
      `${file}: a "${type}" encoder is not supported. Use one of type ${[...CONFIGS.keys()].join(', ')}, such as google-bert/bert-base-uncased.`,
    );
  }
  const config = readJson(file, schema);
  const { width, heads } = config.architecture;
  if (width % heads !== 0) throw new InputError(`${file}: ${heads} heads do not divide a width of ${width}.`);
  return config;
}
