// While a run trains, its checkpoints hold only what is trained, and the frozen weights lie beside them, written once.
// When it ends, each checkpoint is made whole.
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { withAdapter } from '../models/adapters.js';
import type { ParameterSpec } from '../models/parameters.js';
import { type SafetensorsFile, withSafetensors } from '../models/weight-files/safetensors.js';
import { runFile } from './folder.js';

type Read = (spec: Pick<ParameterSpec, 'name' | 'shape'>) => Float32Array;
type Use<Result> = (read: Read, checkpoint: SafetensorsFile) => Result;

/** The weights as they were being trained: adapters apart from their matrices. */
export function withStoredWeights<Result>(file: string, use: Use<Result>): Result {
  const frozenFile = runFile(dirname(file), 'frozen');
  return withSafetensors(file, (checkpoint) => {
    const useWith = (frozen: SafetensorsFile): Result =>
      use(({ name, shape }) => (checkpoint.has(name) ? checkpoint : frozen).read(name, shape), checkpoint);
    return existsSync(frozenFile) ? withSafetensors(frozenFile, useWith) : useWith(checkpoint);
  });
}

/** The weights of a plain model: each matrix with its adapter merged into it. */
export function withMergedWeights<Result>(file: string, use: Use<Result>): Result {
  return withStoredWeights(file, (read, checkpoint) => {
    const find = (name: string): Float32Array | undefined =>
      checkpoint.has(name) ? read(checkpoint.tensors.get(name)!) : undefined;
    return use((spec) => withAdapter(spec, read(spec), find), checkpoint);
  });
}
