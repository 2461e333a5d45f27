// TF.js's own JavaScript kernels are the reference.
import * as tf from '@tensorflow/tfjs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { tidyOn } from '../../src/backend/backend.js';
import { rehearsalRecorder } from '../../src/backend/torch/rehearsal.js';
import { registerMissingGradients, stopGradient } from '../../src/losses/gradients.js';
import { expectClose, openKernels } from '../support/trainer.js';

registerMissingGradients();
tf.enableProdMode();

const NONE = tf.Reduction.NONE;
const masked = (x: tf.Tensor, mask: tf.Tensor) => x.mul(mask.cast('float32'));
const straightThrough = tf.customGrad((x) => ({ value: tf.round(x as tf.Tensor), gradFunc: (dy) => dy }));

/** Of two [3, 4] tensors. */
const CASES: Record<string, (x: tf.Tensor, y: tf.Tensor) => tf.Tensor | tf.Tensor[]> = {
  unary: (x) => [x.abs(), x.relu(), x.elu(), x.leakyRelu(0.1), x.sigmoid(), x.softplus(), x.logSigmoid()],
  smooth: (x) => [x.erf(), x.expm1(), x.sin(), x.cos(), x.tanh(), x.neg().exp()],
  positive: (x) =>
    (['sqrt', 'rsqrt', 'log', 'log1p', 'reciprocal'] as const).map((op) => x.abs().add(1)[op]()),
  steps: (x) => [x.floor(), x.ceil(), x.round(), x.sign(), x.step(0.2), x.onesLike()].map((y) => y.mul(x)),
  arithmetic: (x, y) => [x.div(y.abs().add(1)), x.pow(2), x.abs().add(1).pow(y), x.mod(0.7), x.floorDiv(0.7)],
  pairs: (x, y) => [x.maximum(y), x.minimum(0.3), x.squaredDifference(y), tf.addN([x, y, x]), x.divNoNan(y)],
  clip: (x) => x.clipByValue(-0.5, 1),
  comparisons: (x, y) =>
    (['greater', 'greaterEqual', 'less', 'lessEqual', 'equal', 'notEqual'] as const).map((op) =>
      masked(x, x[op](y)),
    ),
  logic(x, y) {
    const [a, b] = [x.greater(0), y.less(0)];
    const masks = [a.logicalAnd(b), a.logicalOr(b), a.logicalNot(), a.any(1, true), a.all(0), x.isFinite()];
    return [...masks.map((mask) => masked(x, mask)), tf.where(a, x, y), tf.where(x.isNaN(), 0, x)];
  },
  reductions: (x) => [
    x.mean(),
    x.mean(1),
    x.mean(-1, true),
    x.min(0),
    x.max(1),
    x.sum([0, 1]),
    x.logSumExp(1),
  ],
  statistics: (x) => [
    tf.moments(x, 1).variance,
    x.norm(),
    x.norm(2, 1),
    x.norm(1, -1),
    x.softmax(),
    x.logSoftmax(),
  ],
  counts: (x) => x.sum(1).div(stopGradient(x).greater(0).sum(1).add(1)),
  ranks: (x) => [
    tf.topk(x, 2).values,
    masked(x, tf.oneHot(x.argMax(1), 4)),
    masked(x, tf.oneHot(x.argMin(-1), 4)),
  ],
  cumsum: (x) => [x.cumsum(1), x.cumsum(1, true), x.cumsum(1, false, true), x.cumsum(1, true, true)],
  products: (x, y) => [
    x.matMul(y, false, true),
    x.matMul(y, true),
    x.expandDims(0).matMul(y.expandDims(0), false, true),
    x.flatten().dot(y.flatten()),
  ],
  slices: (x) => [
    x.slice([0, 1], [-1, 2]),
    x.slice(1),
    ...x.unstack(1),
    ...x.split([1, 3], 1),
    x.gather(2, 1),
  ],
  layout: (x, y) => [
    x.tile([2, 1]),
    x.reverse(1),
    x.pad(
      [
        [1, 0],
        [0, 2],
      ],
      3,
    ),
    tf.stack([x, y], 1),
    x.concat(y, -1),
    x.expandDims(-1).squeeze(),
  ],
  range: (x) => [x.mul(tf.range(0, 4)), x.mul(tf.range(4, 0)), x.gather(tf.range(0, 3, 2, 'int32'))],
  losses: (x, y) => [
    tf.losses.softmaxCrossEntropy(y.softmax(), x, undefined, 0.1, NONE),
    tf.losses.sigmoidCrossEntropy(y.sigmoid(), x, undefined, 0, NONE),
    tf.losses.cosineDistance(x, y, 1, undefined, NONE),
    ...(['huberLoss', 'meanSquaredError', 'hingeLoss', 'absoluteDifference'] as const).map((name) =>
      tf.losses[name](y, x),
    ),
  ],
  detached: (x) => [x.mul(stopGradient(x)), straightThrough(x.mul(2)).mul(x)],
};

const matrix = fc.uniqueArray(fc.integer({ min: -200, max: 200 }), { minLength: 12, maxLength: 12 });

test.each(Object.entries(CASES))(
  '%s: the values and gradients are those of TF.js, and can be captured',
  async (_, ops) => {
    const backend = await openKernels('cuda', 'fp32');
    const values = (inputs: tf.Tensor[]) =>
      tf.concat([ops(inputs[0]!, inputs[1]!)].flat().map((y) => y.flatten()));
    // Each value gets a gradient of its own.
    const total = (inputs: tf.Tensor[]) => {
      const all = values(inputs);
      return all.mul(tf.range(0, all.size).sin()).sum().add(tf.addN(inputs).sum());
    };
    const tensors = (numbers: number[][]) =>
      numbers.map((each) =>
        tf.tensor(
          each.map((x) => x / 101 + 0.003),
          [3, 4],
        ),
      );
    const property = fc.property(fc.tuple(matrix, matrix), (numbers) => {
      const expected = tidyOn('cpu')(() => {
        const inputs = tensors(numbers);
        return [values(inputs), ...tf.grads((...given) => total(given))(inputs)].map((y) => y.dataSync());
      });
      backend.tidy(() => {
        const inputs = tensors(numbers);
        const gradients = () => backend.gradients(() => total(inputs), inputs);
        [values(inputs), ...gradients()].forEach((y, at) =>
          expectClose(y.dataSync(), expected[at]!, 1e-5, 1e-5),
        );
        rehearsalRecorder.record(() => gradients()[0]!)();
      });
    });
    expect(() =>
      fc.assert(property, { seed: 1, numRuns: 3, endOnFailure: true, includeErrorInReport: true }),
    ).not.toThrow();
  },
);
