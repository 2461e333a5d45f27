import * as tf from '@tensorflow/tfjs';
import { attempt } from '../../errors.js';
import type { Graphs, Snapshot } from '../graphs.js';
import { aten, atenList, release, retain, ScalarType, scoped } from './aten.js';
import { handleOf, type TorchStorage } from './storage.js';

/** What a GPU ran, with times in nanoseconds. */
export interface KernelRun {
  name: string;
  start: number;
  duration: number;
}

/** The exports of binding/cuda.cc. */
export interface CudaBinding {
  useSideStream(): void;
  captureBegin(): void;
  captureEnd(): number;
  replay(graph: number): void;
  freeGraphs(): void;
  emptyCache(): void;
  /** In bytes. */
  peakMemory(): number;
  profile(work: () => void): KernelRun[];
}

export type Recorder = Pick<Graphs, 'record' | 'clear'>;

/** Libraries choose algorithms and allocate workspaces on their first calls, which a capture cannot do. */
const WARM_UP_RUNS = 3;

export function cudaRecorder(cuda: CudaBinding, storage: TorchStorage): Recorder {
  const outputs: tf.Tensor[] = [];
  return {
    record(work) {
      for (let run = 0; run < WARM_UP_RUNS; run++) tf.tidy(work).dispose();
      // What that left in the allocator's cache cannot serve the graphs' own pool.
      cuda.emptyCache();
      cuda.captureBegin();
      let output: tf.Tensor;
      try {
        output = tf.keep(tf.tidy(work));
      } catch (error) {
        // The stream must leave capture mode. That may fail too, but the first error is the cause.
        attempt(() => cuda.captureEnd());
        throw error;
      }
      outputs.push(output);
      const graph = cuda.captureEnd();
      return () => {
        cuda.replay(graph);
        // Graphs share their memory, so the next replay of any of them may overwrite the output.
        return scoped(() => storage.toTensor(aten('clone', handleOf(output))));
      };
    },
    clear() {
      tf.dispose(outputs.splice(0));
      cuda.freeGraphs();
      cuda.emptyCache();
    },
  };
}

function snapshot(tensors: tf.Tensor[], storage: TorchStorage): Snapshot {
  const originals = tensors.map(handleOf);
  const copies = scoped(() => originals.map((original) => aten('clone', original)).map(retain));
  return {
    restore() {
      if (originals.length > 0) atenList('_foreach_copy_', originals, copies);
    },
    distance() {
      if (originals.length === 0) return 0;
      const norms = scoped(() => {
        const moves = atenList('_foreach_sub.List', originals, copies);
        return storage.toTensor(
          aten('stack', atenList('_foreach_norm.Scalar', moves, 2, ScalarType.float32)),
        );
      });
      const distance = Math.hypot(...norms.dataSync());
      norms.dispose();
      return distance;
    },
    dispose: () => release(copies),
  };
}

export function torchGraphs(recorder: Recorder, storage: TorchStorage): Graphs {
  return {
    ...recorder,
    overwrite: (target, values) => storage.overwrite(target, values),
    snapshot: (tensors) => snapshot(tensors, storage),
  };
}
