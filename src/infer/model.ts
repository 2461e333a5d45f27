import type { RuntimeOptions } from '../backend/runtime.js';
import type { Preprocessor } from '../data/batch/targets.js';
import type { Observed } from '../events.js';
import { type CheckpointName, isRun } from '../run/folder.js';
import { isBundle } from '../run/manifest.js';
import type { Task } from '../run/reading.js';
import type { Engine, ScoringRuntime } from './engines/engine.js';

export interface LoadOptions extends RuntimeOptions, Observed {
  /** The best by default. */
  checkpoint?: CheckpointName;
}

export interface ModelParts {
  task: Task;
  preprocessor: Preprocessor;
  engine: Engine;
  /** What it trained or validated on. A run knows each text's `textHash`, a bundle only each file's SHA-256. */
  seen: { texts: string[] } | { files: string[] };
  /** Changes when the weights do. */
  fingerprint: string;
  /** Likewise, and slower to get, but the same for a copy of the model. */
  identity(): Promise<string>;
}

/** A trained model in memory, for `predict` and `evaluate` to use many times. Dispose of it when done. */
export class Model {
  /** @internal */
  constructor(/** @internal */ readonly parts: ModelParts) {}

  get labels(): string[] {
    return this.parts.task.labels;
  }

  get runtime(): ScoringRuntime {
    return this.parts.engine.runtime;
  }

  dispose(): void {
    this.parts.engine.dispose();
  }
}

/** Opens a run or a bundle. Only a run needs TF.js and a backend, so each is imported when it is met. */
export async function loadModel(folder: string, options: LoadOptions = {}): Promise<Model> {
  const open =
    isBundle(folder) && !isRun(folder)
      ? (await import('./engines/bundle-model.js')).openBundle
      : (await import('./engines/run-model.js')).openRun;
  return new Model(await open(folder, options));
}
