import { createRequire } from 'node:module';
import { remembering } from '../../base/remembering.js';

/** A libtorch tensor. Those that `aten` returns last until the enclosing `scoped` ends, unless retained. */
export type Handle = number & { readonly brand: unique symbol };

type Argument = Handle | number | boolean | string | null | undefined | readonly Argument[];
type Op = (...args: Argument[]) => unknown;

/** The exports of binding/ops.cc. */
interface Binding {
  findOp(name: string, overload: string): Op;
  borrow(values: ArrayBufferView, shape: number[], type: ScalarType): Handle;
  free(handles: Handle[]): void;
  liveTensors(): number;
  shape(tensor: Handle): number[];
  scalarType(tensor: Handle): ScalarType;
  sharesMemory(a: Handle, b: Handle): boolean;
  grad(output: Handle, inputs: Handle[], outputGradient: Handle): Handle[];
  seed(device: string, seed: number): void;
  threads(): number;
  trimHeap(): void;
  loadLibrary(file: string): void;
  initCuda(): void;
  allowCudnnAttention(allow: boolean): void;
  allowTf32(allow: boolean): void;
}

/** The values of c10::ScalarType. */
export const ScalarType = {
  uint8: 0,
  int8: 1,
  int16: 2,
  int32: 3,
  int64: 4,
  float16: 5,
  float32: 6,
  bool: 11,
  bfloat16: 15,
} as const;
export type ScalarType = (typeof ScalarType)[keyof typeof ScalarType];

export let binding: Binding;

export function isLibtorchLoaded(): boolean {
  return binding !== undefined;
}

export function loadBinding(file: string): void {
  binding = createRequire(import.meta.url)(file) as Binding;
}

/** Each tensor's references beyond its first. Most tensors have none, so they cost no entry. */
const references = new Map<Handle, number>();
let temporaries: Handle[] = [];

export function retain(tensor: Handle): Handle {
  references.set(tensor, (references.get(tensor) ?? 0) + 1);
  return tensor;
}

export function release(tensors: Handle[]): void {
  const unused: Handle[] = [];
  for (const tensor of tensors) {
    const count = references.get(tensor);
    if (count === undefined) unused.push(tensor);
    else if (count > 1) references.set(tensor, count - 1);
    else references.delete(tensor);
  }
  if (unused.length > 0) binding.free(unused);
}

export function scoped<Result>(work: (temporaries: readonly Handle[]) => Result): Result {
  const outer = temporaries;
  temporaries = [];
  try {
    return work(temporaries);
  } finally {
    release(temporaries);
    temporaries = outer;
  }
}

const findOp = remembering((name: string): Op => {
  const [base, overload = ''] = name.split('.') as [string, string?];
  return binding.findOp(base.includes('::') ? base : `aten::${base}`, overload);
});

type Observer = (name: string, args: Argument[], results: Handle[]) => void;
let observer: Observer | undefined;

/** Shows `watcher` every call into libtorch that `work` makes. */
export function observed<Result>(watcher: Observer, work: () => Result): Result {
  observer = watcher;
  try {
    return work();
  } finally {
    observer = undefined;
  }
}

/** Hands new tensors to the enclosing scope. */
function made(name: string, args: Argument[], results: Handle[]): Handle[] {
  const tensors = results.filter((result) => result !== null);
  for (const tensor of tensors) temporaries.push(tensor);
  observer?.(name, args, tensors);
  return results;
}

/** Calls an op that returns one tensor, by its name and overload in native_functions.yaml: `add.Tensor`. */
export function aten(name: string, ...args: Argument[]): Handle {
  return made(name, args, [findOp(name)(...args) as Handle])[0]!;
}

/** Calls an op that returns several tensors, or none. One that it was not asked to compute is null. */
export function atenList(name: string, ...args: Argument[]): Handle[] {
  return made(name, args, findOp(name)(...args) as Handle[]);
}

/** libtorch's own gradients of `output` by each of `inputs`. */
export function autograd(output: Handle, inputs: Handle[], outputGradient: Handle): Handle[] {
  return made('grad', [output, inputs, outputGradient], binding.grad(output, inputs, outputGradient));
}

/** A CPU tensor over the array's own memory. Every upload and every read goes through here. */
export function borrow(values: ArrayBufferView, shape: number[], type: ScalarType): Handle {
  return made('borrow', [], [binding.borrow(values, shape, type)])[0]!;
}

export function cast(tensor: Handle, type: ScalarType): Handle {
  return binding.scalarType(tensor) === type ? tensor : aten('_to_copy', tensor, type);
}

export function isHalf(tensor: Handle): boolean {
  const type = binding.scalarType(tensor);
  return type === ScalarType.bfloat16 || type === ScalarType.float16;
}

export function float32(tensor: Handle): Handle {
  return cast(tensor, ScalarType.float32);
}
