import * as tf from '@tensorflow/tfjs';
import type { Device } from '../runtime.js';
import { aten, binding, type Handle, release, retain, ScalarType, scoped, temporary } from './aten.js';

/** TF.js's data id is any object, so it can be the record itself. */
interface Stored {
  handle: Handle;
  dtype: tf.DataType;
  references: number;
}

type Values = Float32Array | Int32Array | Uint8Array;

/** TF.js has no bf16 and no int64: its `float32` may be either float type here, and `int32` is int64. */
const TYPES = {
  float32: { array: Float32Array, host: ScalarType.float32, device: ScalarType.float32 },
  int32: { array: Int32Array, host: ScalarType.int32, device: ScalarType.int64 },
  bool: { array: Uint8Array, host: ScalarType.bool, device: ScalarType.bool },
};

export function typesOf(dtype: tf.DataType): (typeof TYPES)[keyof typeof TYPES] {
  if (dtype === 'string' || dtype === 'complex64')
    throw new Error(`The torch backend has no ${dtype} tensors`);
  return TYPES[dtype];
}

export function handleOf(tensor: tf.TensorInfo): Handle {
  return (tensor.dataId as Stored).handle;
}

/** The TF.js backend object: it owns the libtorch tensors of one device. Kernels are registered apart. */
export class TorchStorage extends tf.KernelBackend {
  private count = 0;

  constructor(readonly device: Device) {
    super();
  }

  /** Makes a kernel's output of a libtorch tensor. */
  adopt(handle: Handle, dtype: tf.DataType): tf.TensorInfo {
    this.count++;
    const dataId: Stored = { handle: retain(handle), dtype, references: 1 };
    return { dataId, dtype, shape: binding.shape(handle) };
  }

  override write(values: Values, shape: number[], dtype: tf.DataType): object {
    const types = typesOf(dtype);
    return scoped(() => {
      // TF.js makes constants such as the 1 in a gradient this way. Filled on the device, they are no upload.
      if (values.length === 1) {
        return this.adopt(aten('full', shape, values[0], types.device, null, this.device), dtype).dataId;
      }
      const source = temporary(binding.borrow(values, shape, types.host));
      return this.adopt(aten('_to_copy', source, types.device, null, this.device), dtype).dataId;
    });
  }

  override readSync({ handle, dtype }: Stored): Values {
    const types = typesOf(dtype);
    const shape = binding.shape(handle);
    const values = new types.array(tf.util.sizeFromShape(shape));
    scoped(() => aten('copy_', temporary(binding.borrow(values, shape, types.host)), handle));
    return values;
  }

  override read(stored: Stored): Promise<Values> {
    return Promise.resolve(this.readSync(stored));
  }

  override incRef(stored: Stored): void {
    stored.references++;
  }

  override refCount(stored: Stored): number {
    return stored.references;
  }

  override disposeData(stored: Stored, force = false): boolean {
    if (--stored.references > 0 && !force) return false;
    release([stored.handle]);
    this.count--;
    return true;
  }

  override numDataIds(): number {
    return this.count;
  }

  override memory(): { unreliable: boolean; reasons: string[] } {
    return { unreliable: true, reasons: ['bf16 tensors are counted as float32'] };
  }

  override floatPrecision(): 32 {
    return 32;
  }
}
