// The TF.js kernels that a user's loss term and its gradient may reach, beyond those of the model. None reads a value
// back or uploads one, so a step that uses them can be captured.
import * as tf from '@tensorflow/tfjs';
import { aten, atenList, binding, cast, type Handle, ScalarType } from '../aten.js';
import { typesOf } from '../storage.js';

type Register = <Attributes>(
  kernelName: string,
  compute: (inputs: Record<string, Handle>, attributes: Attributes) => Handle | Handle[],
) => void;

const UNARY = {
  ...{ Abs: 'abs', Ceil: 'ceil', Cos: 'cos', Elu: 'elu', Erf: 'erf', Expm1: 'expm1', Floor: 'floor' },
  ...{ IsFinite: 'isfinite', IsInf: 'isinf', IsNan: 'isnan', Log1p: 'log1p', LogicalNot: 'logical_not' },
  ...{ OnesLike: 'ones_like', Reciprocal: 'reciprocal', Relu: 'relu', Round: 'round', Rsqrt: 'rsqrt' },
  ...{ Sigmoid: 'sigmoid', Sign: 'sign', Sin: 'sin', Softplus: 'softplus', Sqrt: 'sqrt' },
};

const BINARY = {
  ...{ RealDiv: 'div.Tensor', FloorDiv: 'floor_divide', Mod: 'remainder.Tensor', Pow: 'pow.Tensor_Tensor' },
  ...{ Maximum: 'maximum', Minimum: 'minimum', LogicalAnd: 'logical_and', LogicalOr: 'logical_or' },
  ...{ Equal: 'eq.Tensor', NotEqual: 'ne.Tensor', Greater: 'gt.Tensor', GreaterEqual: 'ge.Tensor' },
  ...{ Less: 'lt.Tensor', LessEqual: 'le.Tensor' },
};

const REDUCTIONS = { Mean: 'mean.dim', Min: 'amin', Any: 'any.dims', All: 'all.dims' };

/** libtorch's indices and sums of integers are int64, which TF.js lacks. */
const int32 = (x: Handle): Handle => cast(x, ScalarType.int32);

export function registerGeneralKernels(kernel: Register, device: string): void {
  for (const [name, op] of Object.entries(UNARY)) kernel(name, ({ x }) => aten(op, x));
  for (const [name, op] of Object.entries(BINARY)) kernel(name, ({ a, b }) => aten(op, a, b));

  const axesOf = (x: Handle, axis: number | number[] | null): number[] =>
    tf.util.parseAxisParam(axis!, binding.shape(x));
  for (const [name, op] of Object.entries(REDUCTIONS)) {
    kernel<tf.MeanAttrs>(name, ({ x }, { axis, keepDims }) =>
      aten(op, name === tf.Mean ? cast(x!, ScalarType.float32) : x, axesOf(x!, axis), keepDims),
    );
  }
  kernel<tf.ArgMaxAttrs>(tf.ArgMax, ({ x }, { axis }) => int32(aten('argmax', x, axis)));
  kernel<tf.ArgMinAttrs>(tf.ArgMin, ({ x }, { axis }) => int32(aten('argmin', x, axis)));
  kernel<tf.TopKAttrs>(tf.TopK, ({ x }, { k }) => {
    const [values, indices] = atenList('topk', x, k);
    return [values!, int32(indices!)];
  });
  kernel<tf.CumsumAttrs>(tf.Cumsum, ({ x }, { axis, exclusive, reverse }) => {
    const turned = (y: Handle): Handle => (reverse ? aten('flip', y, [axis]) : y);
    const sums = turned(aten('cumsum', turned(x!), axis, binding.scalarType(x!)));
    return exclusive ? aten('sub.Tensor', sums, x) : sums;
  });

  kernel(tf.SquaredDifference, ({ a, b }) => aten('square', aten('sub.Tensor', a, b)));
  kernel(tf.AddN, (terms) => Object.values(terms).reduce((sum, term) => aten('add.Tensor', sum, term)));
  kernel(tf.Select, ({ condition, t, e }) => aten('where.self', condition, t, e));
  kernel<tf.ClipByValueAttrs>(tf.ClipByValue, ({ x }, { clipValueMin, clipValueMax }) =>
    aten('clamp', x, clipValueMin, clipValueMax),
  );
  kernel<tf.StepAttrs>(tf.Step, ({ x }, { alpha }) =>
    aten('masked_fill.Scalar', aten('ones_like', x), aten('le.Scalar', x, 0), alpha),
  );
  kernel<tf.LeakyReluAttrs>(tf.LeakyRelu, ({ x }, { alpha }) => aten('leaky_relu', x, alpha));
  kernel(tf.EluGrad, ({ dy, y }) => aten('elu_backward', dy, 1, 1, 1, true, y));

  kernel<tf.RangeAttrs>(tf.Range, (_, { start, stop, step, dtype }) =>
    aten(
      'arange.start_step',
      start,
      stop,
      stop < start && step === 1 ? -1 : step,
      typesOf(dtype).scalar,
      null,
      device,
    ),
  );
  kernel<tf.OneHotAttrs>(tf.OneHot, ({ indices }, { depth, onValue, offValue, dtype }) => {
    const places = aten('arange', depth, ScalarType.int32, null, device);
    const isOn = aten('eq.Tensor', aten('unsqueeze', indices, -1), places);
    const off = aten('full', binding.shape(isOn), offValue, typesOf(dtype).scalar, null, device);
    return aten('masked_fill.Scalar', off, isOn, onValue);
  });

  kernel<tf.ExpandDimsAttrs>(tf.ExpandDims, ({ input }, { dim }) => aten('unsqueeze', input, dim));
  kernel<tf.UnpackAttrs>(tf.Unpack, ({ value }, { axis }) => atenList('unbind.int', value, axis));
  kernel<tf.TileAttrs>(tf.Tile, ({ x }, { reps }) => aten('repeat', x, reps));
  kernel<tf.ReverseAttrs>(tf.Reverse, ({ x }, { dims }) => aten('flip', x, axesOf(x!, dims)));
  kernel<tf.PadV2Attrs>(tf.PadV2, ({ x }, { paddings, constantValue }) =>
    aten('constant_pad_nd', x, paddings.toReversed().flat(), constantValue),
  );
  kernel<tf.SliceAttrs>(tf.Slice, ({ x }, { begin, size }) => {
    const shape = binding.shape(x!);
    const [starts, sizes] = tf.slice_util.parseSliceParams(
      { shape, rank: shape.length } as tf.Tensor,
      begin,
      size,
    );
    return starts!.reduce<Handle>((part, start, axis) => aten('narrow', part, axis, start, sizes![axis]), x!);
  });
}
