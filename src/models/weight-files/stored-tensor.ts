import { readSync } from 'node:fs';
import { InputError, messageOf } from '../../errors.js';

/** Where a tensor lies in a file of weights. */
export interface StoredTensor {
  file: string;
  name: string;
  /** As safetensors names it. */
  dtype: string;
  shape: number[];
  /** In elements. Absent when they are in row-major order. */
  strides?: number[];
  /** Its first byte, and the end of the bytes that it may use. */
  start: number;
  end: number;
}

const FLOAT_BYTES: Record<string, number | undefined> = { F32: 4, F16: 2, BF16: 2 };

export function unreadableWeights(file: string, error: unknown): InputError {
  if (error instanceof InputError) return error;
  return new InputError(`${file} cannot be read as weights: ${messageOf(error)}. Copy or download it again.`);
}

export function fill<Target extends NodeJS.ArrayBufferView>(
  descriptor: number,
  target: Target,
  position: number,
): Target {
  if (readSync(descriptor, target, 0, target.byteLength, position) < target.byteLength) {
    throw new Error('it is cut short');
  }
  return target;
}

export function elementCount(shape: number[]): number {
  return shape.reduce((count, length) => count * length, 1);
}

/** The elements from a tensor's first to its last. */
function extent({ shape, strides }: StoredTensor): number {
  return strides?.reduce((sum, stride, axis) => sum + stride * (shape[axis]! - 1), 1) ?? elementCount(shape);
}

export function checkTensor(tensor: StoredTensor, shape: number[]): void {
  const { file, name, dtype, start, end } = tensor;
  const bytes = FLOAT_BYTES[dtype];
  if (!bytes) {
    throw new InputError(
      `${file}: ${name} is ${dtype}, but only float32, float16 and bfloat16 are read. Save the model in one of those.`,
    );
  }
  if (tensor.shape.join() !== shape.join()) {
    throw new InputError(
      `${file}: ${name} should have shape [${shape.join(', ')}], not [${tensor.shape.join(', ')}].`,
    );
  }
  if (start + extent(tensor) * bytes > end) throw unreadableWeights(file, `${name} is cut short`);
}

/** Reads one tensor's bytes and no others, as row-major float32. */
export function readTensor(descriptor: number, tensor: StoredTensor, shape: number[]): Float32Array {
  checkTensor(tensor, shape);
  const { dtype, start, strides } = tensor;
  const values = new Float32Array(extent(tensor));
  if (dtype === 'F32') fill(descriptor, values, start);
  else {
    // Read into the upper half of the result, and widened from the front, so no second buffer is needed.
    const halves = fill(descriptor, new Uint16Array(values.buffer, 2 * values.length), start);
    const table = (halfTables[dtype] ??= halfTable(dtype));
    for (let index = 0; index < values.length; index++) values[index] = table[halves[index]!]!;
  }
  const inOrder = strides?.every((stride, axis) => stride === elementCount(shape.slice(axis + 1))) ?? true;
  return inOrder ? values : gather(values, shape, strides!);
}

const halfTables: Record<string, Float32Array> = {};

/** The value of each 16-bit pattern. */
function halfTable(dtype: string): Float32Array {
  if (dtype === 'BF16') return new Float32Array(new Uint32Array(2 ** 16).map((_, bits) => bits << 16).buffer);
  return new Float32Array(2 ** 16).map((_, bits) => {
    const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, (bits & 1023) / 1024];
    if (exponent === 31) return fraction ? NaN : sign * Infinity;
    return sign * (exponent ? 1 + fraction : 2 * fraction) * 2 ** (exponent - 15);
  });
}

function gather(stored: Float32Array, shape: number[], strides: number[]): Float32Array {
  const values = new Float32Array(elementCount(shape));
  let next = 0;
  const walk = (axis: number, first: number): void => {
    const [length, stride, innermost] = [shape[axis]!, strides[axis]!, axis === shape.length - 1];
    for (let index = 0; index < length; index++) {
      if (innermost) values[next++] = stored[first + index * stride]!;
      else walk(axis + 1, first + index * stride);
    }
  };
  walk(0, 0);
  return values;
}
