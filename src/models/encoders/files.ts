import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { readJson } from '../../io/files.js';

export const MODEL_CARD = 'README.md';

/** The forms that each part of an encoder may take, the preferred first. */
const FORMS = {
  config: [['config.json']],
  tokenizer: [['tokenizer.json'], ['vocab.txt'], ['vocab.json', 'merges.txt']],
  weights: [
    ['model.safetensors'],
    ['model.safetensors.index.json'],
    ['pytorch_model.bin'],
    ['pytorch_model.bin.index.json'],
  ],
};

export const ENCODER_NEEDS =
  'config.json, a tokenizer (tokenizer.json, vocab.txt, or vocab.json and merges.txt) and weights ' +
  '(model.safetensors or pytorch_model.bin, whole or in shards)';

export type EncoderPart = keyof typeof FORMS;
export const ALL_PARTS: EncoderPart[] = ['config', 'tokenizer', 'weights'];

type Has = (file: string) => boolean;

function inFolder(folder: string): Has {
  return (file) => existsSync(join(folder, file));
}

function formOf(part: EncoderPart, has: Has): string[] | undefined {
  return FORMS[part].find((files) => files.every(has));
}

/** The preferred file of each part that is there in no form. */
export function missingParts(has: Has, parts: EncoderPart[]): string[] {
  return parts.filter((part) => !formOf(part, has)).map((part) => FORMS[part][0]![0]!);
}

/** The files to read, shards aside. The weights are last, so a download that has them has the optional files too. */
export function wantedFiles(has: Has, parts: EncoderPart[]): string[] {
  const optional = ['tokenizer_config.json', ...(has('tokenizer.json') ? [] : ['added_tokens.json'])];
  return parts.flatMap((part) => [
    ...(part === 'tokenizer' ? optional.filter(has) : []),
    ...formOf(part, has)!,
  ]);
}

const shardIndex = z.object({
  weight_map: z.record(
    z.string(),
    z.string().regex(/^\w[\w.-]*$/, 'a shard must be a file beside its index'),
  ),
});

/** The files that hold a folder's tensors: one, or those that its index names. */
export function weightFiles(folder: string): string[] {
  const files = formOf('weights', inFolder(folder)) ?? [];
  if (!files[0]?.endsWith('.json')) return files;
  return [...new Set(Object.values(readJson(join(folder, files[0]), shardIndex).weight_map))];
}

export function missingFiles(folder: string, parts: EncoderPart[]): string[] {
  const has = inFolder(folder);
  const shards = parts.includes('weights') ? weightFiles(folder) : [];
  return [...missingParts(has, parts), ...shards.filter((file) => !has(file))];
}
