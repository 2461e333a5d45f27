import * as tf from '@tensorflow/tfjs';
import { groupBy } from '../../../base/group-by.js';
import { aten, atenList, binding, cast, ScalarType, scoped } from '../aten.js';
import { handleOf, type TorchStorage } from '../storage.js';
import type { Group } from './group.js';

/** In numbers. A GPU's fused kernels are quickest on aligned tensors. */
const ALIGNMENT = 64;

/** fp32 tensors that lie in one buffer, to be summed over the ranks in one go. Use it inside the backend's `tidy`. */
export class Totals {
  /** They stay where they are, so a captured graph can write and read them. */
  readonly tensors: tf.Tensor[];
  private readonly buffer: tf.Tensor;
  /** How much of the buffer is summed whole. */
  private readonly denseSize: number;

  /** The tensor at `tableIndex` is a table of which few rows are other than zero. It lies last. */
  constructor(
    private readonly group: Group,
    shapes: number[][],
    private readonly tableIndex = -1,
  ) {
    const storage = tf.backend() as TorchStorage;
    const sizes = shapes.map((shape) => tf.util.sizeFromShape(shape));
    let end = 0;
    const starts = sizes.map((size, index) => {
      const start = end;
      if (index !== tableIndex) end += Math.ceil(size / ALIGNMENT) * ALIGNMENT;
      return start;
    });
    this.denseSize = end;
    this.buffer = tf.keep(tf.fill([end + (sizes[tableIndex] ?? 0)], 0));
    this.tensors = shapes.map((shape, index) =>
      scoped(() => {
        const start = index === tableIndex ? end : starts[index];
        return tf.keep(
          storage.toTensor(
            aten('view', aten('narrow', handleOf(this.buffer), 0, start, sizes[index]), shape),
          ),
        );
      }),
    );
  }

  /** Sets this rank's terms: one for each tensor, or zeros. It can be captured. */
  set(terms?: tf.Tensor[]): void {
    if (!terms) return void scoped(() => aten('zero_', handleOf(this.buffer)));
    const sources = terms.map(handleOf);
    // A list of mixed types would take a kernel for each tensor.
    for (const alike of groupBy(sources.keys(), (index) => binding.scalarType(sources[index]!)).values()) {
      scoped(() =>
        atenList(
          '_foreach_copy_',
          alike.map((index) => handleOf(this.tensors[index]!)),
          alike.map((index) => aten('contiguous', sources[index])),
        ),
      );
    }
  }

  /** `rows` are those of the table that are not zero on some rank. Every rank gives the same. */
  sum(rows: number[]): void {
    const table = this.tensors[this.tableIndex];
    scoped(() => {
      const dense = aten('narrow', handleOf(this.buffer), 0, 0, this.denseSize);
      if (!table) return this.group.sum([dense]);
      const indices = cast(handleOf(tf.tensor1d(rows, 'int32')), ScalarType.int64);
      const used = aten('index_select', handleOf(table), 0, indices);
      this.group.sum([dense, used]);
      aten('index_copy_', handleOf(table), 0, indices, used);
    });
  }

  dispose(): void {
    tf.dispose([this.buffer, ...this.tensors]);
  }
}
