import { closeSync, fstatSync, openSync } from 'node:fs';
import { z } from 'zod';
import { InputError } from '../../errors.js';
import { elementCount, fill, readTensor, type StoredTensor, unreadableWeights } from './stored-tensor.js';

const entrySchema = z.object({
  dtype: z.string(),
  shape: z.array(z.int().nonnegative()),
  data_offsets: z.tuple([z.int().nonnegative(), z.int().nonnegative()]),
});
const LENGTH_BYTES = 8;

/** An open safetensors file. Tensors are read one at a time, so a model is never in memory twice. */
export class SafetensorsFile {
  readonly metadata: Record<string, string>;
  readonly tensors = new Map<string, StoredTensor>();
  private readonly descriptor: number;

  constructor(readonly file: string) {
    let descriptor: number | undefined;
    try {
      descriptor = this.descriptor = openSync(file, 'r');
      const { size } = fstatSync(descriptor);
      const dataStart =
        LENGTH_BYTES + Number(fill(descriptor, Buffer.alloc(LENGTH_BYTES), 0).readBigUInt64LE());
      if (dataStart > size) throw new Error('it has no safetensors header');
      const header = fill(descriptor, Buffer.alloc(dataStart - LENGTH_BYTES), LENGTH_BYTES).toString();
      const { __metadata__, ...entries } = JSON.parse(header) as { __metadata__?: Record<string, string> };
      this.metadata = __metadata__ ?? {};
      for (const [name, entry] of Object.entries(z.record(z.string(), entrySchema).parse(entries))) {
        const [start, end] = entry.data_offsets.map((offset) => dataStart + offset) as [number, number];
        if (end > size) throw new Error('it is cut short');
        this.tensors.set(name, { file, name, dtype: entry.dtype, shape: entry.shape, start, end });
      }
    } catch (error) {
      if (descriptor !== undefined) closeSync(descriptor);
      throw unreadableWeights(file, error);
    }
  }

  has(name: string): boolean {
    return this.tensors.has(name);
  }

  read(name: string, shape: number[]): Float32Array {
    const tensor = this.tensors.get(name);
    if (!tensor) throw new InputError(`${this.file} has no tensor ${name}.`);
    return readTensor(this.descriptor, tensor, shape);
  }

  close(): void {
    closeSync(this.descriptor);
  }
}

/** Opens a file for the length of one synchronous job. */
export function withSafetensors<Result>(file: string, use: (weights: SafetensorsFile) => Result): Result {
  const weights = new SafetensorsFile(file);
  try {
    return use(weights);
  } finally {
    weights.close();
  }
}

export interface NamedTensor {
  name: string;
  shape: number[];
  values(): Float32Array;
}

function byteLength(shape: number[]): number {
  return elementCount(shape) * Float32Array.BYTES_PER_ELEMENT;
}

/** The bytes of a safetensors file, a tensor at a time. */
export function* safetensorsBytes(
  tensors: NamedTensor[],
  metadata: Record<string, string> = {},
): Generator<Buffer | Float32Array> {
  const header: Record<string, unknown> = { __metadata__: metadata };
  let offset = 0;
  for (const { name, shape } of tensors) {
    header[name] = { dtype: 'F32', shape, data_offsets: [offset, (offset += byteLength(shape))] };
  }
  const json = Buffer.from(JSON.stringify(header));
  // Padded with spaces, so that readers which map the file find the tensors aligned.
  const head = Buffer.alloc(LENGTH_BYTES + Math.ceil(json.length / 8) * 8, ' ');
  head.writeBigUInt64LE(BigInt(head.length - LENGTH_BYTES));
  json.copy(head, LENGTH_BYTES);
  yield head;
  for (const tensor of tensors) yield tensor.values();
}
