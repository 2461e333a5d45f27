// tfjs-node-gpu is fixed to TensorFlow 2.9 and CUDA 11.2, with no half precision, fused ops or kernels for recent
// GPUs. Hence this TF.js backend on libtorch.
import * as tf from '@tensorflow/tfjs';
import type { Device } from '../runtime.js';
import { aten, binding, borrow, type Handle, release, retain, ScalarType, scoped } from './aten.js';

/** TF.js's data id is any object, so it can be the record itself. */
interface Stored {
  handle: Handle;
  dtype: tf.DataType;
  references: number;
  /** Further tensors that live as long as this one. */
  companions?: Handle[];
}

type Values = Float32Array | Int32Array | Uint8Array;

/** TF.js has no half precision: its `float32` may be any float type on the device. */
const TYPES = {
  float32: { array: Float32Array, scalar: ScalarType.float32 },
  int32: { array: Int32Array, scalar: ScalarType.int32 },
  bool: { array: Uint8Array, scalar: ScalarType.bool },
};

export function typesOf(dtype: tf.DataType): (typeof TYPES)[keyof typeof TYPES] {
  if (dtype === 'string' || dtype === 'complex64')
    throw new Error(`The torch backend has no ${dtype} tensors`);
  return TYPES[dtype];
}

export function handleOf(tensor: tf.TensorInfo): Handle {
  return (tensor.dataId as Stored).handle;
}

function isConstant(values: Values): boolean {
  for (let index = 1; index < values.length; index++) if (values[index] !== values[0]) return false;
  return true;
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

  /** A float tensor that is no op's output, so the tape knows nothing of it. */
  toTensor(handle: Handle): tf.Tensor {
    return tf.engine().makeTensorFromTensorInfo(this.adopt(handle, 'float32'), this);
  }

  /** A tensor of this shape whose values are in no form that TF.js could read. It keeps `parts` alive. */
  standIn(shape: number[], [first, ...others]: Handle[]): tf.Tensor {
    const { dataId } = this.adopt(first!, 'float32');
    (dataId as Stored).companions = others.map(retain);
    return tf.engine().makeTensorFromTensorInfo({ dataId, shape, dtype: 'float32' }, this);
  }

  /** From pinned memory, a copy to a GPU is queued behind its work and the host need not wait for it. */
  private copyIn(target: Handle, values: Values, dtype: tf.DataType): Handle {
    const types = typesOf(dtype);
    const source = borrow(values, binding.shape(target), types.scalar);
    if (this.device === 'cpu') return aten('copy_', target, source);
    return aten('copy_', target, aten('_pin_memory', source), true);
  }

  overwrite(target: tf.TensorInfo, values: Values): void {
    scoped(() => this.copyIn(handleOf(target), values, target.dtype));
  }

  override write(values: Values, shape: number[], dtype: tf.DataType): object {
    const types = typesOf(dtype);
    return scoped(() => {
      // TF.js's gradients make their constants this way. Filled on the device, they are no upload.
      if (values.length > 0 && isConstant(values)) {
        return this.adopt(aten('full', shape, values[0], types.scalar, null, this.device), dtype).dataId;
      }
      const target = aten('empty.memory_format', shape, types.scalar, null, this.device);
      return this.adopt(this.copyIn(target, values, dtype), dtype).dataId;
    });
  }

  override readSync({ handle, dtype }: Stored): Values {
    const types = typesOf(dtype);
    const shape = binding.shape(handle);
    const values = new types.array(tf.util.sizeFromShape(shape));
    scoped(() => aten('copy_', borrow(values, shape, types.scalar), handle));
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
    release([stored.handle, ...(stored.companions ?? [])]);
    this.count--;
    return true;
  }

  override numDataIds(): number {
    return this.count;
  }

  override memory(): { unreliable: boolean; reasons: string[] } {
    return { unreliable: true, reasons: ['half-precision tensors are counted as float32'] };
  }

  override floatPrecision(): 32 {
    return 32;
  }
}
