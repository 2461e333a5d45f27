// libtorch's fused ops against their definitions in core ops, run by TF.js's own JavaScript kernels.
import * as tf from '@tensorflow/tfjs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { type Backend, tapeGradients, tidyOn } from '../../src/backend/backend.js';
import { coreOps } from '../../src/backend/core-ops.js';
import type { Ops } from '../../src/backend/ops.js';
import { binding } from '../../src/backend/torch/aten.js';
import { openTorch } from '../../src/backend/torch/open.js';
import { modelInputs, upload } from '../../src/data/batch.js';
import type { ModelInputs } from '../../src/models/inputs.js';
import { seededRandom } from '../../src/random.js';
import { expectClose } from '../support/learner.js';

tf.env().set('PROD', true);
const reference = { tidy: tidyOn('cpu'), ops: coreOps(() => tf.scalar(NaN)), gradients: tapeGradients };

interface Case {
  /** The shapes of the inputs to differentiate by, given the number of tokens. */
  shapes(tokens: number): number[][];
  run(ops: Ops<tf.Tensor>, inputs: tf.Tensor[], batch: ModelInputs<tf.Tensor>): tf.Tensor;
}

const gruShapes = [[9, 4], [9], [9, 3], [9]];
const gru = ([a, b, c, d]: tf.Tensor[]) => ({
  input: { weight: a, bias: b },
  hidden: { weight: c, bias: d },
});

const CASES: Record<string, Case> = {
  linear: {
    shapes: (n) => [[n / 2, 2, 5], [3, 5], [3]],
    run: (ops, [x, weight, bias]) => ops.linear(x, { weight, bias }),
  },
  gelu: { shapes: (n) => [[n, 5]], run: (ops, [x]) => ops.gelu(x) },
  layerNorm: {
    shapes: (n) => [[n, 6], [6], [6]],
    run: (ops, [x, weight, bias]) => ops.layerNorm(x, { weight, bias }, 1e-5),
  },
  attention: {
    shapes: (n) => [[n, 24]],
    run: (ops, [qkv], batch) =>
      ops.attention(qkv, { ...batch, mask: ops.attentionMask(batch.segments) }, 2, 0),
  },
  biGru: {
    shapes: (n) => [[n, 4], ...gruShapes, ...gruShapes],
    run: (ops, [x, ...weights], batch) =>
      ops.biGru(x, batch, { forward: gru(weights), backward: gru(weights.slice(4)) }),
  },
};

/** The op's output, then its gradient by each input. */
function evaluate(
  { tidy, ops, gradients }: Pick<Backend, 'tidy' | 'ops' | 'gradients'>,
  op: Case,
  lengths: number[],
) {
  const random = seededRandom(...lengths);
  const draw = (shape: number[]) =>
    tf.tensor(
      new Float32Array(tf.util.sizeFromShape(shape)).map(() => 2 * random() - 1),
      shape,
    );
  const targets = lengths.map((length) => ({
    example: { text: '', spans: [] },
    passage: {
      ids: Array(length).fill(1),
      categories: new Uint8Array(length),
      owners: new Int32Array(length),
    },
    tokens: [0],
  }));
  return tidy(() => {
    const batch = upload(modelInputs(targets));
    const inputs = op.shapes(batch.tokenIds.size).map(draw);
    const output = op.run(ops, inputs, batch);
    const weights = draw(output.shape);
    const slopes = gradients(() => tf.sum(tf.mul(op.run(ops, inputs, batch), weights)), inputs);
    return [output, ...slopes].map((tensor) => tensor.dataSync());
  });
}

describe.each(['cpu', 'cuda'] as const)('the kernels for %s', async (kernelsFor) => {
  const backend = await openTorch({ precision: 'fp32', kernelsFor });

  test.each(Object.keys(CASES))('%s and its gradients match the definition', (name) => {
    const live = binding.liveTensors();
    fc.assert(
      fc.property(fc.array(fc.integer({ min: 1, max: 11 }), { minLength: 1, maxLength: 5 }), (lengths) => {
        const expected = evaluate(reference, CASES[name], lengths);
        evaluate(backend, CASES[name], lengths).forEach((values, index) =>
          expectClose(values, expected[index], 1e-5, 1e-5),
        );
      }),
      { seed: 1, numRuns: 12 },
    );
    expect(binding.liveTensors()).toBe(live);
  });

  test('a throw under the tape leaves no tensor behind', () => {
    const counts = () => [binding.liveTensors(), backend.tidy(() => tf.memory().numTensors)];
    const before = counts();
    const failing = () => {
      const x = tf.tensor([1, 2]);
      return backend.gradients(() => {
        tf.tanh(backend.ops.gelu(x));
        throw new Error('midway');
      }, [x]);
    };
    expect(() => backend.tidy(failing)).toThrow('midway');
    expect(counts()).toEqual(before);
  });
});

test('a row used a thousand times gets its whole gradient in bf16', async () => {
  const backend = await openTorch({ precision: 'bf16' });
  const gradient = backend.tidy(() => {
    const table = tf.tensor([[1], [2]]);
    const weight = backend.workingCopy(tf.variable(tf.tensor([[1]])));
    const rows = () => backend.ops.gather(table, tf.tensor(new Int32Array(1000)));
    return backend.gradients(() => tf.sum(backend.ops.linear(rows(), { weight })), [table])[0].dataSync();
  });
  expect([...gradient]).toEqual([1000, 0]);
});
