// Low-rank adapters (LoRA): a frozen matrix W acts as W + ADAPTER_SCALE × up × down, and only those two train.
import { ADAPTER_SCALE, type Adapter } from '../backend/ops.js';
import type { Parameters, ParameterSpec } from './parameters.js';

function adapterNames(matrix: string): Adapter<string> {
  return { down: `${matrix}.down`, up: `${matrix}.up` };
}

export function adapterOf<Value>(parameters: Parameters<Value>, matrix: string): Adapter<Value> {
  const { down, up } = adapterNames(matrix);
  return { down: parameters(down), up: parameters(up) };
}

/** `up` starts at zero, so the model starts as it was. */
export function adapterSpecs({ name, shape }: ParameterSpec, rank: number): ParameterSpec[] {
  const [outputs, inputs] = shape as [number, number];
  const { down, up } = adapterNames(name);
  const traits = {
    adapts: true,
    decays: true,
    reducible: true,
    rate: { peak: 'adapterLearningRate', decays: 0 },
  } as const;
  return [
    { name: down, shape: [rank, inputs], initialBound: inputs ** -0.5, ...traits },
    { name: up, shape: [outputs, rank], initialBound: 0, ...traits },
  ];
}

/** Adds an adapter to its [outputs, inputs] matrix, in place. */
export function mergeAdapter(
  matrix: Float32Array,
  inputs: number,
  { down, up }: Adapter<Float32Array>,
): Float32Array {
  const rank = down.length / inputs;
  const rows = Array.from({ length: rank }, (_, row) => down.subarray(row * inputs, (row + 1) * inputs));
  for (let output = 0; output < matrix.length / inputs; output++) {
    const sums = matrix.subarray(output * inputs, (output + 1) * inputs);
    // Four rows at a time, as it is loading and storing the sums that costs. Rows past the last count for nothing.
    for (let first = 0; first < rank; first += 4) {
      const share = (row: number): number => (row < rank ? ADAPTER_SCALE * up[output * rank + row]! : 0);
      const [a, b, c, d] = [share(first), share(first + 1), share(first + 2), share(first + 3)];
      const w = rows[first]!;
      const [x, y, z] = [rows[first + 1] ?? w, rows[first + 2] ?? w, rows[first + 3] ?? w];
      for (let input = 0; input < inputs; input++)
        sums[input]! += a * w[input]! + b * x[input]! + c * y[input]! + d * z[input]!;
    }
  }
  return matrix;
}

/** A parameter's `values`, with its adapter merged into them if `find` has one. */
export function withAdapter(
  { name, shape }: Pick<ParameterSpec, 'name' | 'shape'>,
  values: Float32Array,
  find: (name: string) => Float32Array | undefined,
): Float32Array {
  const names = adapterNames(name);
  const down = find(names.down);
  return down ? mergeAdapter(values, shape[1]!, { down, up: find(names.up)! }) : values;
}
