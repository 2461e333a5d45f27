import type { Dataset } from '../../data/rows/example.js';
import { labelOrder } from '../../data/rows/labels.js';
import { readingOf } from '../../data/rows/reading-settings.js';
import { amongSeveral } from '../../data/rows/several-files.js';
import { InputError } from '../../errors.js';
import type { Config } from '../../run/config.js';
import { isWholeText, readData, readDataFor, respellLabels, type Task } from '../../run/reading.js';
import type { TrainOptions } from '../options.js';
import type { Datasets } from './holdout.js';

/** All that preparing needs beyond the config: rows given in memory, and whom to tell. */
export type DataOptions = Pick<TrainOptions, 'data' | 'validation' | 'unlabelled' | 'keepOut' | 'onEvent'>;

export async function readTrainingData(
  config: Config,
  options: DataOptions,
  trainedColumns?: Task['columns'],
): Promise<Dataset> {
  const data = config.data.train ?? options.data;
  if (data === undefined) {
    // A teacher can label all that its student learns from.
    if (config.teacher.model !== undefined && (config.data.unlabelled ?? options.unlabelled) !== undefined)
      return { file: 'none', sha256: '', examples: [], unusable: [], repaired: [] };
    throw new InputError(
      'No training data. Name a labelled file with --data, or try: bert-dca train quickstart',
    );
  }
  return readData(data, {
    ...readingOf(config.data),
    labelled: true,
    trainedColumns,
    onEvent: options.onEvent,
  });
}

export function taskOf(
  train: Dataset,
  labels: string[],
  config: Config,
  trainedColumns?: Task['columns'],
): Task {
  const named = Object.entries(config.data.columns).filter(([, name]) => name !== undefined);
  const wholeText = isWholeText(train);
  return {
    labels,
    wholeText,
    ...(!wholeText && train.examples.some(({ entity }) => entity === undefined) && { alsoWholeTexts: true }),
    columns: { ...trainedColumns, ...Object.fromEntries(named) },
  };
}

export async function withValidation(
  train: Dataset,
  task: Task,
  config: Config,
  options: DataOptions,
): Promise<Datasets> {
  respellLabels(train, task.labels);
  const data = config.data.validation ?? options.validation;
  if (data === undefined) return { train };
  const reading = { ...readingOf(config.data), labelled: true, onEvent: options.onEvent };
  return { train, validation: await readDataFor(task, data, train.parts ? amongSeveral(reading) : reading) };
}

/** Reads the labelled files as a new run would, whatever their labels. */
export async function readDatasets(
  config: Config,
  options: DataOptions,
): Promise<Datasets & { labels: string[] }> {
  const train = await readTrainingData(config, options);
  const labels = labelOrder(train.examples);
  return { ...(await withValidation(train, taskOf(train, labels, config), config, options)), labels };
}
