import { closeSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { InputError } from '../../errors.js';
import type { EncoderArchitecture } from '../architecture.js';
import type { ParameterSpec } from '../parameters.js';
import { withSafetensors } from '../weight-files/safetensors.js';
import { checkTensor, readTensor, type StoredTensor } from '../weight-files/stored-tensor.js';
import { encoderSpecs } from './encoder.js';
import { readEncoderConfig } from './families.js';
import { weightFiles } from './files.js';

async function indexWeights(folder: string): Promise<Map<string, StoredTensor>> {
  const tensors = new Map<string, StoredTensor>();
  for (const file of weightFiles(folder).map((name) => join(folder, name))) {
    const found = file.endsWith('.safetensors')
      ? withSafetensors(file, (stored) => stored.tensors.values())
      : await (await import('../weight-files/torch-file.js')).indexTorchFile(file);
    for (const tensor of found) tensors.set(tensor.name, tensor);
  }
  return tensors;
}

function readValues(tensor: StoredTensor): Float32Array {
  const descriptor = openSync(tensor.file, 'r');
  try {
    return readTensor(descriptor, tensor, tensor.shape);
  } finally {
    closeSync(descriptor);
  }
}

interface Pretrained {
  architecture: EncoderArchitecture;
  /** Reads one encoder parameter from its file. */
  read: (spec: ParameterSpec) => Float32Array;
}

/** Checks that a transformers folder has every weight that its config calls for. Their values are read later. */
export async function openPretrained(folder: string): Promise<Pretrained> {
  const { architecture, storedNames, unusedPositions } = readEncoderConfig(folder);
  const tensors = await indexWeights(folder);
  const skippedRows = (name: string): number =>
    name === 'encoder.embeddings.position' ? unusedPositions : 0;

  function partsOf({ name, shape }: ParameterSpec): StoredTensor[] {
    return storedNames(name).map((spellings, _, all) => {
      const tensor = spellings.map((spelling) => tensors.get(spelling)).find(Boolean);
      if (!tensor) {
        throw new InputError(
          `${folder} has no tensor ${spellings[0]}, which its config.json calls for. Use the weights that came with that config.`,
        );
      }
      checkTensor(tensor, shape.with(0, shape[0]! / all.length + skippedRows(name)));
      return tensor;
    });
  }

  const stored = new Map(encoderSpecs(architecture).map((spec) => [spec.name, partsOf(spec)]));
  return {
    architecture,
    read({ name }) {
      const parts = stored.get(name)!.map(readValues);
      if (skippedRows(name) > 0) return parts[0]!.slice(skippedRows(name) * architecture.width);
      if (parts.length === 1) return parts[0]!;
      const stacked = new Float32Array(parts.length * parts[0]!.length);
      parts.forEach((part, index) => stacked.set(part, index * part.length));
      return stacked;
    },
  };
}
