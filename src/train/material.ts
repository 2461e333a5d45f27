import { labelKey } from '../data/labels.js';
import type { LossSettings } from '../data/loss-inputs.js';
import { passagesOf } from '../data/shape.js';
import type { Target } from '../data/targets.js';
import { InputError } from '../errors.js';
import type { Observed } from '../events.js';
import { Category } from '../models/inputs.js';
import type { Config } from '../run/config.js';
import { preprocessorFor, reportNotes, usableTargets } from '../run/reading.js';
import { partition } from './holdout.js';
import type { Prepared } from './prepare.js';

/** The data as the loop takes it. */
export interface Material {
  training: Target[];
  validation: Target[];
  lossSettings: LossSettings;
}

const MAX_UNKNOWN_SHARE = 0.25;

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

export async function prepareMaterial(
  { run, config, datasets }: Prepared,
  observer: Observed,
): Promise<Material> {
  const notice = (message: string): void => observer.onEvent?.({ type: 'notice', message });
  const preprocessor = await preprocessorFor(run);
  const examples = partition(datasets, run.seen);
  const training = await usableTargets(datasets.train, preprocessor, examples.training);
  const validation = await usableTargets(
    datasets.validation ?? datasets.train,
    preprocessor,
    examples.validation,
  );
  for (const dataset of [datasets.train, datasets.validation]) if (dataset) reportNotes(dataset, observer);

  const passages = passagesOf(training);
  let [tokens, unknown] = [0, 0];
  for (const { ids } of passages) {
    tokens += ids.length - 2;
    unknown += ids.filter((id) => id === run.tokenizer.unknownId).length;
  }
  if (tokens === 0 || unknown > MAX_UNKNOWN_SHARE * tokens) {
    throw new InputError(
      `${datasets.train.file}: ${config.encoder.name} cannot read these texts (${unknown} of ${tokens} tokens are unknown). ` +
        'Choose an encoder for their language with --encoder, such as google-bert/bert-base-multilingual-cased.',
    );
  }

  const { labels } = run.record;
  const matched = passages.filter(({ categories }) =>
    categories.some((category) => category !== Category.other),
  );
  notice(
    `${training.length} training and ${validation.length} validation rows; labels ${labels.join(', ')}; ` +
      `${Math.round((100 * matched.length) / passages.length)}% of the texts have a dictionary word`,
  );
  const { dropped } = preprocessor.matcher;
  if (dropped.length > 0) {
    notice(
      `Dropped ${dropped.length} dictionary entries that the encoder cannot read, such as "${dropped[0]}"`,
    );
  }
  if (validation.length === 0) notice('With no validation texts, the last weights count as the best');

  const weights = classWeights(
    config.loss.classWeights,
    labels,
    training.map(({ example }) => example.label!),
  );
  return {
    training,
    validation,
    lossSettings: { labels, classWeights: weights, target: config.loss.target },
  };
}
