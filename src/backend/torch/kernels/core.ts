import * as tf from '@tensorflow/tfjs';
import { aten, atenList, binding, cast, float32, type Handle, isHalf, ScalarType, scoped } from '../aten.js';
import { handleOf, type TorchStorage, typesOf } from '../storage.js';
import { registerGeneralKernels } from './general.js';

type Inputs = Record<string, Handle>;

function refuseForeign(): never {
  throw new Error('it uses a tensor that was made outside the step, on another backend');
}

/** Registers the core TF.js kernels that the model, the loss and their gradients reach. */
export function registerCoreKernels(backendName: string, storage: TorchStorage): void {
  function kernel<Attributes>(
    kernelName: string,
    compute: (inputs: Inputs, attributes: Attributes) => Handle | Handle[],
  ): void {
    const adopt = (handle: Handle): tf.TensorInfo => {
      const type = binding.scalarType(handle);
      return storage.adopt(
        handle,
        type === ScalarType.bool ? 'bool' : type === ScalarType.int32 ? 'int32' : 'float32',
      );
    };
    tf.registerKernel({
      kernelName,
      backendName,
      kernelFunc: ({ inputs, attrs }) =>
        scoped(() => {
          const handles: Inputs = {};
          for (const name in inputs) handles[name] = handleOf(inputs[name]!) ?? refuseForeign();
          const result = compute(handles, attrs as Attributes);
          return Array.isArray(result) ? result.map(adopt) : adopt(result);
        }),
    });
  }

  registerGeneralKernels(kernel, storage.device);

  const unary = { Exp: 'exp', Log: 'log', Neg: 'neg', Square: 'square', Tanh: 'tanh' };
  for (const [name, op] of Object.entries(unary)) kernel(name, ({ x }) => aten(op, float32(x!)));

  // The result is in half precision only if both terms are. libtorch would let a half tensor outrank an fp32 scalar.
  const binary = { Add: 'add.Tensor', Sub: 'sub.Tensor', Multiply: 'mul.Tensor' };
  for (const [name, op] of Object.entries(binary)) {
    kernel(name, ({ a, b }) => aten(op, isHalf(a!) && binding.shape(b!).length === 0 ? float32(a!) : a, b));
  }

  kernel<tf.BatchMatMulAttrs>(tf.BatchMatMul, ({ a, b }, { transposeA, transposeB }) => {
    const operand = (x: Handle, transposed: boolean): Handle =>
      transposed ? aten('mT', float32(x)) : float32(x);
    const [first, second] = [binding.shape(a!), binding.shape(b!)];
    const isBatch = first.length === 3 && second.length === 3 && first[0] === second[0];
    return aten(isBatch ? 'bmm' : 'matmul', operand(a!, transposeA), operand(b!, transposeB));
  });

  kernel(tf.Identity, ({ x }) => x!);
  kernel(tf.ZerosLike, ({ x }) => aten('zeros_like', x));
  kernel<tf.FillAttrs>(tf.Fill, (_, { shape, value, dtype }) =>
    aten('full', shape, value, typesOf(dtype).scalar, null, storage.device),
  );
  kernel<tf.CastAttrs>(tf.Cast, ({ x }, { dtype }) => cast(x!, typesOf(dtype).scalar));
  kernel<tf.ReshapeAttrs>(tf.Reshape, ({ x }, { shape }) => aten('reshape', x, shape));
  kernel<tf.TransposeAttrs>(tf.Transpose, ({ x }, { perm }) => aten('permute', x, perm));
  kernel<tf.ConcatAttrs>(tf.Concat, (parts, { axis }) => aten('cat', Object.values(parts), axis));
  kernel<tf.PackAttrs>(tf.Pack, (parts, { axis }) => aten('stack', Object.values(parts), axis));
  kernel<tf.SplitVAttrs>(tf.SplitV, ({ x }, { numOrSizeSplits, axis }) =>
    atenList(Array.isArray(numOrSizeSplits) ? 'split_with_sizes' : 'chunk', x, numOrSizeSplits, axis),
  );

  const axes = (axis: number | number[] | null): number[] => (axis === null ? [] : [axis].flat());
  kernel<tf.SumAttrs>(tf.Sum, ({ x }, { axis, keepDims }) =>
    aten('sum.dim_IntList', x, axes(axis), keepDims, ScalarType.float32),
  );
  kernel<tf.MaxAttrs>(tf.Max, ({ x }, { reductionIndices, keepDims }) =>
    aten('amax', x, axes(reductionIndices), keepDims),
  );
  kernel<tf.SoftmaxAttrs>(tf.Softmax, ({ logits }, { dim }) =>
    aten('_softmax', float32(logits!), dim, false),
  );

  kernel<tf.GatherV2Attrs>(tf.GatherV2, ({ x, indices }, { axis = 0, batchDims }) => {
    if (batchDims)
      throw new Error('the torch backend has no gather with batchDims. Multiply by tf.oneHot instead');
    const shape = binding.shape(x!).toSpliced(axis, 1, ...binding.shape(indices!));
    return aten('view', aten('index_select', x, axis, aten('reshape', indices, [-1])), shape);
  });
  kernel<tf.UnsortedSegmentSumAttrs>(tf.UnsortedSegmentSum, ({ x, segmentIds }, { numSegments }) => {
    const shape = binding.shape(x!).with(0, numSegments);
    const sums = aten('zeros', shape, ScalarType.float32, null, storage.device);
    return aten('index_add_', sums, 0, segmentIds, float32(x!));
  });
}
