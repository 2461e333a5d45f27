import { messageOf } from '../errors.js';
import {
  answerBehaviour,
  behaviourLanguage,
  behaviourRows,
  type BehaviourScores,
  behaviourScores,
} from '../evaluate/behaviour.js';
import { notify, type Observed } from '../events.js';
import { withModel } from '../infer/options.js';
import type { Prepared } from './prepare/prepare.js';

/** Of the best checkpoint, as `predict` would load it, in the language of the training texts. */
export async function checkBehaviour(
  { run, datasets, backend: { runtime } }: Prepared,
  { onEvent }: Observed,
): Promise<BehaviourScores | null> {
  // A teacher's student may have no labelled rows.
  const { examples } = datasets.train.examples.length > 0 ? datasets.train : datasets.unlabelled!;
  const language = behaviourLanguage(examples.map(({ text }) => text));
  if (!language || behaviourRows(run.record, language).length === 0) return null;
  try {
    const answers = await withModel(
      run.folder,
      { backend: runtime.backend, device: runtime.device },
      ({ parts }) => answerBehaviour(parts, language),
    );
    return behaviourScores(answers);
  } catch (error) {
    // The run is saved already.
    notify(onEvent, `The behaviour checks could not be scored: ${messageOf(error)}`);
    return null;
  }
}
