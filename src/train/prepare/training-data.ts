import { firstWindowOf, type Target, windowsOf } from '../../data/batch/targets.js';
import { labelKey } from '../../data/rows/labels.js';
import { reportNotes } from '../../data/rows/notes.js';
import { InputError } from '../../errors.js';
import { notify, type Observed } from '../../events.js';
import type { LossSettings } from '../../losses/term.js';
import type { Config } from '../../run/config.js';
import { preprocessorFor, usableTargets } from '../../run/reading.js';
import { addTags } from '../tagging/tags.js';
import { inspect } from './inspect/inspect.js';
import { poolOf } from './pool.js';
import type { Prepared } from './prepare.js';

/** The data as the loop takes it. */
export interface TrainingData {
  /** One for each row. */
  trainingRows: Target[];
  /** One for each window of a row, with the row's label. */
  training: Target[];
  validation: Target[];
  /** One for each unlabelled row that may train. */
  pool: Target[];
  lossSettings: LossSettings;
}

export function classWeights(
  setting: Config['loss']['classWeights'],
  labels: string[],
  rowLabels: string[],
): number[] {
  if (setting === 'none') return labels.map(() => 1);
  if (setting === 'balanced') {
    const counts = labels.map((label) => rowLabels.filter((other) => other === label).length);
    return counts.map((count) => rowLabels.length / (labels.length * Math.max(count, 1)));
  }
  const weights = labels.map(() => 1);
  for (const [name, weight] of Object.entries(setting)) {
    const index = labels.map(labelKey).indexOf(labelKey(name));
    if (index < 0)
      throw new InputError(`loss.classWeights names "${name}", but the labels are ${labels.join(', ')}.`);
    weights[index] = weight;
  }
  return weights;
}

export function lossSettingsFor({ loss }: Config, labels: string[], training: Target[]): LossSettings {
  const rowLabels = training.map(({ example }) => example.label!);
  return { ...loss, labels, classWeights: classWeights(loss.classWeights, labels, rowLabels) };
}

/** Tokenises the data and runs the checks of `data check` on it. */
export async function prepareTrainingData(
  { run, config, datasets }: Prepared,
  observer: Observed,
): Promise<TrainingData> {
  const { labels } = run.record;
  const reader = { encoder: config.encoder.name, preprocessor: await preprocessorFor(run) };
  const { targets, files, shared, warnings, refusals } = await inspect(datasets, run.seen, labels, reader);
  const { unlabelled } = datasets;
  const pool = unlabelled
    ? await usableTargets(unlabelled, reader.preprocessor, poolOf(datasets, run.seen))
    : [];
  for (const dataset of [datasets.train, datasets.validation, unlabelled])
    if (dataset) reportNotes(dataset, observer);
  const { isAdmitted, firstWindowOnly } = run.record.rules ?? {};
  if (refusals[0] !== undefined && !isAdmitted) throw new InputError(refusals[0]);
  if (unlabelled && pool.length === 0)
    throw new InputError(
      `${unlabelled.file}: ${config.encoder.name} can read none of its rows. Give other texts.`,
    );
  // They have had a notice of their own, and the run's notes list them with the rest.
  for (const note of shared) datasets.validation!.unusable.push(note);

  const asRead = (side: Target[]): Target[] => (firstWindowOnly ? side.map(firstWindowOf) : side);
  const [trainingRows, validation] = [asRead(targets.training), asRead(targets.validation)];
  const training = trainingRows.flatMap(windowsOf);
  const coverage = `; ${Math.round(100 * files.train.tokens!.coverage)}% of the texts have a dictionary word`;
  notify(
    observer.onEvent,
    `${trainingRows.length} training${unlabelled ? `, ${pool.length} unlabelled` : ''} and ${validation.length} validation rows; ` +
      `labels ${labels.join(', ')}${trainingRows.length > 0 ? coverage : ''}`,
  );
  for (const warning of warnings) notify(observer.onEvent, warning);
  if (run.record.architecture.tagger) {
    const setAside = datasets.train.unusable;
    await addTags(training, { ...observer, tokenizer: run.tokenizer, marked: config.data.marked, setAside });
  }

  return {
    trainingRows,
    training,
    validation,
    pool,
    lossSettings: lossSettingsFor(config, labels, training),
  };
}
