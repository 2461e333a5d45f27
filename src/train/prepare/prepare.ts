import { basename } from 'node:path';
import type { Backend } from '../../backend/backend.js';
import { openBackend } from '../../backend/open.js';
import { VERSION } from '../../base/version.js';
import type { BuiltFrom } from '../../data/lexicon/built-from.js';
import {
  defaultLexicons,
  describeDictionaries,
  type Lexicon,
  openLexicons,
} from '../../data/lexicon/lexicon.js';
import type { Dataset } from '../../data/rows/example.js';
import { labelKey, labelOrder } from '../../data/rows/labels.js';
import { InputError } from '../../errors.js';
import { notify } from '../../events.js';
import type { Config } from '../../run/config.js';
import { readRun, type Run, RUN_FORMAT, runFile, type RunRecord } from '../../run/folder.js';
import type { Task } from '../../run/reading.js';
import { type Layer, resolveConfig } from '../../run/resolve-config.js';
import { shapingOf } from '../../run/stored-config.js';
import { withStoredWeights } from '../../run/stored-weights.js';
import type { LoopState } from '../checkpoint.js';
import { openWithEncoder, runtimeOf } from '../freezing.js';
import { learnsTags } from '../tagging/tags.js';
import { type DataOptions, readTrainingData, taskOf, withValidation } from './datasets.js';
import { assignTexts, type Datasets, seenByAny, withDictionaryTexts } from './holdout.js';
import { inheritedConfig } from './inherit.js';
import { type InitialWeights, pretrainedWeights, runWeights, type WeightSource } from './initial-weights.js';
import { labelRefusals } from './inspect/labels.js';
import { readUnlabelled, withPoolTexts } from './pool.js';
import { requireSameData } from './resume.js';
import { checkUnseen, readTeacher, requireSameTask, type Teacher } from './teacher.js';
import { handedDown } from './terms.js';

/** A run that is ready to train. Every input has been checked, and nothing has been written. */
export interface Prepared {
  run: Run;
  config: Config;
  datasets: Datasets;
  backend: Backend;
  source: WeightSource;
}

export function describeData({ file, sha256, terms, parts }: Dataset): RunRecord['data']['train'] {
  if (!parts) return { name: basename(file), sha256, ...terms };
  const ofEach = (term: 'licence' | 'credit'): string | undefined =>
    parts.some((part) => part[term]) ? parts.map((part) => part[term] ?? 'not known').join('; ') : undefined;
  return { name: file, sha256, licence: ofEach('licence'), credit: ofEach('credit'), parts };
}

function provenance({ train, validation, unlabelled, keptOut }: Datasets): RunRecord['data'] {
  return {
    train: describeData(train),
    validation: validation && describeData(validation),
    unlabelled: unlabelled && describeData(unlabelled),
    keptOut: keptOut && describeData(keptOut),
  };
}

/** An earlier run's labels, with their output layer, are kept when they cover the new data's. So are a teacher's. */
function chooseLabels(dataset: Dataset, config: Config, models: (Task | undefined)[]): string[] {
  const labels = labelOrder(dataset.examples);
  for (const model of models) {
    const known = new Set(model?.labels.map(labelKey));
    if (model && labels.every((label) => known.has(labelKey(label)))) return model.labels;
  }
  const [refusal] = labelRefusals(dataset, labels, config.data);
  if (refusal) throw new InputError(refusal);
  return labels;
}

/** The user's own files, read and checked. */
export interface Inputs {
  config: Config;
  /** The run that `--init` names. */
  earlier?: Run;
  teacher?: Teacher;
  task: Task;
  datasets: Datasets;
  lexicon: Lexicon;
  lexicons: RunRecord['lexicons'];
  dictionaries: BuiltFrom[];
}

export async function readInputs(given: Layer, options: DataOptions): Promise<Inputs> {
  const { init } = resolveConfig(given).train;
  const earlier = init === undefined ? undefined : readRun(init);
  const config = earlier ? inheritedConfig(earlier, given) : resolveConfig(given);

  const train = await readTrainingData(config, options, earlier?.record.columns);
  const teacher =
    config.teacher.model === undefined ? undefined : await readTeacher(config.teacher.model, options);
  const labels = chooseLabels(train, config, [earlier?.record, teacher?.task]);
  const task = taskOf(train, labels, config, earlier?.record.columns);
  if (teacher && train.examples.length === 0) task.wholeText = teacher.task.wholeText;
  if (teacher) requireSameTask(teacher, task);
  const { unlabelled, keptOut } = await readUnlabelled(task, config, options);
  const { examples } = train.examples.length > 0 ? train : unlabelled!;
  if (!earlier && !given.has('lexicon')) config.lexicon = defaultLexicons(examples);
  const keepsLexicon = earlier && !given.has('lexicon');
  const { lexicon, dictionaries } = keepsLexicon
    ? { lexicon: earlier.lexicon, dictionaries: [] }
    : await openLexicons(config.lexicon, { onEvent: options.onEvent });
  const datasets = { ...(await withValidation(train, task, config, options)), unlabelled, keptOut };
  if (earlier && task.labels !== earlier.record.labels) {
    // Weights inherited by label name would name the old labels.
    if (typeof config.loss.classWeights === 'object' && !given.has('loss.classWeights'))
      config.loss.classWeights = 'none';
    notify(options.onEvent, `The labels differ from those of ${init}, so the output layer starts afresh`);
  }
  const lexicons = keepsLexicon ? earlier.record.lexicons : await describeDictionaries(dictionaries);
  return { config, earlier, teacher, task, datasets, lexicon, lexicons, dictionaries };
}

export async function initialWeightsOf(
  { config, earlier, task }: Inputs,
  options: DataOptions,
): Promise<InitialWeights> {
  return earlier
    ? runWeights(earlier, task.labels === earlier.record.labels)
    : pretrainedWeights(config.encoder, options);
}

export function recordOf(
  { config, earlier, teacher, task, datasets, lexicons }: Inputs,
  initial: InitialWeights,
): RunRecord {
  const { layers, positions } = initial.architecture;
  if (typeof config.encoder.freeze === 'number' && config.encoder.freeze > layers) {
    throw new InputError(
      `encoder.freeze is ${config.encoder.freeze}, but the encoder has ${layers} layers. Lower it.`,
    );
  }
  const own = (datasets.train.parts ?? [datasets.train]).map(({ sha256 }) => sha256);
  const ofTeacher = teacher?.data.filter(({ sha256 }) => !own.includes(sha256)) ?? [];
  const inherited = [...(earlier ? handedDown(earlier.record) : []), ...ofTeacher];
  return {
    format: RUN_FORMAT,
    createdBy: `bert-dca ${VERSION}`,
    ...task,
    maxLength: Math.min(config.data.maxLength, positions),
    architecture: {
      encoder: initial.architecture,
      ...shapingOf(config.model),
      tagger: learnsTags(config, datasets.train.examples),
      labelCount: task.labels.length,
    },
    encoder: initial.encoder,
    lexicons,
    data: provenance(datasets),
    teacher: teacher?.source,
    earlierData: inherited.length > 0 ? inherited : undefined,
  };
}

export async function prepareNew(folder: string, given: Layer, options: DataOptions): Promise<Prepared> {
  const inputs = await readInputs(given, options);
  const { config, datasets, lexicon, earlier, teacher } = inputs;
  if (teacher) checkUnseen(teacher, datasets.validation, options);
  // What a teacher has seen reaches its student, just as an earlier run's does.
  const assigned = assignTexts(datasets, config, seenByAny([earlier?.seen, teacher?.seen]), options);
  const seen = withPoolTexts(datasets, withDictionaryTexts(datasets, assigned, inputs.dictionaries), options);
  // Mistakes in the user's own files are reported before anything is downloaded.
  const { backend, initial } = await openWithEncoder(
    config,
    () => initialWeightsOf(inputs, options),
    options,
  );
  const run = { folder, record: recordOf(inputs, initial), tokenizer: initial.tokenizer, lexicon, seen };
  return { run, config, datasets, backend, source: initial.weights };
}

/** For a run that was killed before its first checkpoint, or starts a second pass: where it first took its weights. */
export async function firstSource(
  { record }: Run,
  config: Config,
  options: DataOptions,
): Promise<WeightSource> {
  if (config.train.init === undefined) {
    return (
      await pretrainedWeights({ name: config.encoder.name, revision: record.encoder.revision }, options)
    ).weights;
  }
  const earlier = readRun(config.train.init);
  return runWeights(earlier, earlier.record.labels.join('\n') === record.labels.join('\n')).weights;
}

export async function prepareResumed(
  run: Run,
  config: Config,
  state: LoopState | undefined,
  options: DataOptions,
): Promise<Prepared> {
  const train = await readTrainingData(config, options, run.record.columns);
  const datasets = {
    ...(await withValidation(train, run.record, config, options)),
    ...(await readUnlabelled(run.record, config, options)),
  };
  requireSameData(run, provenance(datasets));
  const backend = await openBackend({
    ...runtimeOf(config, run.record.architecture.encoder),
    onEvent: options.onEvent,
  });
  const source: WeightSource = state
    ? (use) => withStoredWeights(runFile(run.folder, 'last'), use)
    : await firstSource(run, config, options);
  return { run, config, datasets, backend, source };
}
