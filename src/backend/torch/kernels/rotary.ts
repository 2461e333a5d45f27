import * as tf from '@tensorflow/tfjs';
import type { Rotation } from '../../ops.js';
import { aten, atenList, binding, cast, type Handle, ScalarType, scoped } from '../aten.js';
import { handleOf, type TorchStorage } from '../storage.js';
import { fused } from './fused.js';

/** Made once a step in the `type` that attention computes in, and on the device, since a step may not upload. */
export function rotation(
  positions: tf.Tensor,
  headWidth: number,
  base: number,
  type: ScalarType,
): Rotation<tf.Tensor> {
  const storage = tf.backend() as TorchStorage;
  return scoped(() => {
    const pairs = headWidth / 2;
    const exponents = [0, 1 / pairs - 1, pairs, base];
    const half = aten('logspace', ...exponents, ScalarType.float32, null, storage.device);
    const frequencies = aten('cat', [aten('neg', half), half]);
    const angles = aten('outer', cast(handleOf(positions), ScalarType.float32), frequencies);
    const table = (wave: string): tf.Tensor => storage.toTensor(cast(aten(wave, angles), type));
    return { cos: table('cos'), sin: table('sin') };
  });
}

/** Turns the queries and keys of [N, 3H]. The gradient is the same turn, backwards. */
export function rotated(qkv: tf.Tensor, { cos, sin }: Rotation<tf.Tensor>, heads: number): tf.Tensor {
  const tokens = qkv.shape[0];
  const tables = [cos, sin].map(handleOf);
  /** [N, heads, 2, H / heads / 2] for the values, and with twice the heads for the rest. */
  const parts = (rows: Handle): Handle[] =>
    atenList('split_with_sizes', aten('view', rows, [tokens, 3 * heads, 2, -1]), [2 * heads, heads], 1);

  function turn(rows: Handle, direction: 1 | -1): Handle {
    const type = binding.scalarType(rows);
    const [cosines, sines] = tables.map((table) => aten('view', cast(table, type), [tokens, 1, 2, -1]));
    const result = aten('empty_like', rows);
    const [[turning, values], [turned, kept]] = [parts(rows), parts(result)];
    aten('mul.out', turning, cosines, turned);
    aten('addcmul_', turned, aten('flip', turning, [2]), sines, direction);
    aten('copy_', kept, values);
    return result;
  }
  return fused([qkv], ([rows]) => ({
    output: turn(rows!, 1),
    saved: tables,
    backward: (gradient) => [() => turn(gradient, -1)],
  }));
}
