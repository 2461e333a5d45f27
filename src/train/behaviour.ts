import type { Runtime } from '../backend/runtime.js';
import {
  answerBehaviour,
  behaviourLanguage,
  behaviourRows,
  type BehaviourScores,
  behaviourScores,
} from '../evaluate/behaviour.js';
import { openRun } from '../infer/engines/run-model.js';
import { preprocessorFor } from '../run/reading.js';
import type { Prepared } from './prepare/prepare.js';

/** Of the best checkpoint, as `predict` would load it, in the language of the training texts. */
export async function checkBehaviour(
  { run, datasets }: Prepared,
  { backend, device }: Runtime,
): Promise<BehaviourScores | null> {
  const language = behaviourLanguage(datasets.train.examples.map(({ text }) => text));
  if (!language || behaviourRows(run.record, language).length === 0) return null;
  const model = await openRun(
    run.folder,
    { backend, device },
    { run, preprocessor: await preprocessorFor(run) },
  );
  try {
    return behaviourScores(await answerBehaviour(model, language));
  } finally {
    model.engine.dispose();
  }
}
