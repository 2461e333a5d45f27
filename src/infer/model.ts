import { openBackend } from '../backend/open.js';
import type { Runtime, RuntimeOptions } from '../backend/runtime.js';
import type { Preprocessor } from '../data/targets.js';
import type { Observed } from '../events.js';
import { withSafetensors } from '../models/safetensors.js';
import { Weights } from '../models/weights.js';
import { checkpointFile, type CheckpointName, readRun, type Run } from '../run/folder.js';
import { preprocessorFor } from '../run/reading.js';

export interface LoadOptions extends RuntimeOptions, Observed {
  /** The best by default. */
  checkpoint?: CheckpointName;
}

/** A trained model in memory, for `predict` and `evaluate` to use many times. Dispose of it when done. */
export class Model {
  /** @internal */
  constructor(
    /** @internal */ readonly run: Run,
    /** @internal */ readonly preprocessor: Preprocessor,
    /** @internal */ readonly weights: Weights,
  ) {}

  get labels(): string[] {
    return this.run.record.labels;
  }

  get runtime(): Runtime {
    return this.weights.backend.runtime;
  }

  dispose(): void {
    this.weights.dispose();
  }
}

export async function loadModel(folder: string, options: LoadOptions = {}): Promise<Model> {
  const run = readRun(folder);
  const file = checkpointFile(folder, options.checkpoint);
  const [backend, preprocessor] = await Promise.all([openBackend(options), preprocessorFor(run)]);
  const weights = withSafetensors(
    file,
    (stored) =>
      new Weights(backend, run.record.architecture, ({ name, shape }) => stored.read(name, shape), 'scoring'),
  );
  return new Model(run, preprocessor, weights);
}
