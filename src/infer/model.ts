import { isRun } from '../run/folder.js';
import { modelFolder } from '../run/hub-bundle.js';
import { isBundle } from '../run/manifest.js';
import type { LoadOptions, ModelParts, ScoringRuntime } from './engines/engine.js';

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

/** Opens a run, a bundle or `hf:NAME@REVISION`. Only a run needs TF.js and a backend, so each is imported when it is met. */
export async function loadModel(name: string, options: LoadOptions = {}): Promise<Model> {
  const folder = await modelFolder(name, options);
  const open =
    isBundle(folder) && !isRun(folder)
      ? (await import('./engines/bundle-model.js')).openBundle
      : (await import('./engines/run-model.js')).openRun;
  return new Model(await open(folder, options));
}
