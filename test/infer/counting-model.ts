import { onTestFinished } from 'vitest';
import type { ModelParts } from '../../src/infer/engines/engine.js';
import { loadModel, Model } from '../../src/infer/model.js';
import { STORED_RUN } from '../fixtures/stored-run.js';
import { RUNTIME } from '../support/tiny.js';

/** The stored run with some of its parts replaced. `calls` has the size of each call of its engine. */
export async function countingModel(
  changes: Partial<ModelParts> = {},
  beforeCall?: (call: number) => unknown,
) {
  const { parts } = await loadModel(STORED_RUN, RUNTIME);
  onTestFinished(() => parts.engine.dispose());
  const calls: number[] = [];
  const score: ModelParts['engine']['score'] = async (targets, options) => {
    await beforeCall?.(calls.length);
    calls.push(targets.length);
    return parts.engine.score(targets, options);
  };
  return { model: new Model({ ...parts, engine: { ...parts.engine, score }, ...changes }), calls };
}
