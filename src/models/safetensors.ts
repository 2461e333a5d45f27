import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { z } from 'zod';
import { InputError, messageOf } from '../errors.js';

const entrySchema = z.object({
  dtype: z.string(),
  shape: z.array(z.int().nonnegative()),
  data_offsets: z.tuple([z.int().nonnegative(), z.int().nonnegative()]),
});
const LENGTH_BYTES = 8;

/** An open safetensors file. Tensors are read one at a time, so a model is never in memory twice. */
export class SafetensorsFile {
  readonly metadata: Record<string, string>;
  private readonly entries: Record<string, z.infer<typeof entrySchema>>;
  private readonly dataStart: number;
  private readonly descriptor: number;

  constructor(readonly file: string) {
    let descriptor: number | undefined;
    try {
      descriptor = this.descriptor = openSync(file, 'r');
      const { size } = fstatSync(descriptor);
      this.dataStart = LENGTH_BYTES + Number(this.fill(Buffer.alloc(LENGTH_BYTES), 0).readBigUInt64LE());
      if (this.dataStart > size) throw new Error('it has no safetensors header');
      const header = this.fill(Buffer.alloc(this.dataStart - LENGTH_BYTES), LENGTH_BYTES).toString();
      const { __metadata__, ...entries } = JSON.parse(header) as { __metadata__?: Record<string, string> };
      this.metadata = __metadata__ ?? {};
      this.entries = z.record(z.string(), entrySchema).parse(entries);
      if (Object.values(this.entries).some(({ data_offsets: [, end] }) => this.dataStart + end > size)) {
        throw new Error('it is cut short');
      }
    } catch (error) {
      if (descriptor !== undefined) closeSync(descriptor);
      throw new InputError(
        `${file} cannot be read as weights: ${messageOf(error)}. Copy or download it again.`,
      );
    }
  }

  has(name: string): boolean {
    return Object.hasOwn(this.entries, name);
  }

  read(name: string, shape: number[]): Float32Array {
    const entry = this.entries[name];
    if (!entry) throw new InputError(`${this.file} has no tensor ${name}.`);
    if (entry.dtype !== 'F32') {
      throw new InputError(
        `${this.file}: ${name} is ${entry.dtype}, but only F32 is read. Save the model in float32.`,
      );
    }
    const [start, end] = entry.data_offsets;
    if (entry.shape.join() !== shape.join() || end - start !== byteLength(shape)) {
      throw new InputError(
        `${this.file}: ${name} should have shape [${shape.join(', ')}], not [${entry.shape.join(', ')}].`,
      );
    }
    return this.fill(new Float32Array((end - start) / 4), this.dataStart + start);
  }

  close(): void {
    closeSync(this.descriptor);
  }

  private fill<Target extends Buffer | Float32Array>(target: Target, position: number): Target {
    if (readSync(this.descriptor, target, 0, target.byteLength, position) < target.byteLength) {
      throw new Error('it is cut short');
    }
    return target;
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
  return shape.reduce((bytes, length) => bytes * length, Float32Array.BYTES_PER_ELEMENT);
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
