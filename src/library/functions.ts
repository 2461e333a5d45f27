import * as ablating from '../ablate/ablate.js';
import * as analysing from '../ablate/analysis/analysis.js';
import * as sweepReports from '../ablate/report/report.js';
import * as sweeps from '../ablate/sweep-folder.js';
import * as lexiconBuilding from '../checks/build-lexicon.js';
import * as dataChecks from '../checks/check-data.js';
import * as lexiconChecks from '../checks/check-lexicon.js';
import * as diagnosing from '../checks/doctor/doctor.js';
import * as settingUp from '../checks/setup.js';
import type { Place } from '../cluster/ranks.js';
import * as converting from '../data/convert.js';
import * as dictionaries from '../data/lexicon/dictionary.js';
import type { Rows } from '../data/rows/dataset.js';
import type { Row } from '../data/rows/example.js';
import { readingSchema } from '../data/rows/reading-settings.js';
import * as splitting from '../data/split.js';
import * as comparing from '../evaluate/compare/compare.js';
import * as evaluating from '../evaluate/evaluate.js';
import * as otherTools from '../evaluate/evaluate-predictions.js';
import * as exporting from '../export/export.js';
import * as publishing from '../export/publish.js';
import * as verifying from '../export/verify.js';
import * as aliasFiles from '../data/entities/aliases.js';
import * as finders from '../data/entities/name-finder.js';
import * as explaining from '../infer/explain/explain.js';
import * as models from '../infer/model.js';
import * as predicting from '../infer/predict/predict.js';
import * as predictionFiles from '../infer/predict/predict-file.js';
import * as serving from '../infer/serve/serve.js';
import { isObject } from '../io/table/entry.js';
import * as reviewing from '../labelling/review.js';
import * as selecting from '../labelling/select.js';
import type { OwnLoss } from '../losses/own-loss.js';
import * as pictures from '../report/render-explanation.js';
import * as runReports from '../report/run-report.js';
import type { ConfigInput } from '../run/config.js';
import * as training from '../train/train.js';
import { checked, checkedArguments, requireValue } from './checked.js';
import {
  asSetting,
  either,
  flag,
  isPlain,
  listOf,
  number,
  oneOf,
  path,
  required,
  resultOf,
  rule,
  text,
  texts,
  wholeNumber,
} from './rules.js';
import {
  checkpoint,
  encoder,
  knownEntity,
  loading,
  model,
  observed,
  paths,
  runtime,
  signal,
  table,
} from './shared-options.js';

// The library's functions, each with what its options may be. The command line has checks of its own.

const finder = rule<finders.NameFinder>('an EntityFinder', (value) => value instanceof finders.NameFinder);
const entities = listOf(either(text, knownEntity), 'names or { name, aliases }');
const { shape } = readingSchema;
const reading = {
  columns: asSetting(
    shape.columns,
    `the columns' names for any of ${shape.columns.unwrap().keyof().options.join(', ')}`,
  ),
  labels: asSetting(shape.labels, "names by label, as in { 0: 'negative', 1: 'positive' }"),
  thresholds: asSetting(shape.thresholds, 'one number, or two with the lower first'),
  encoding: asSetting(shape.encoding, "an encoding's name"),
  sheet: asSetting(shape.sheet, 'a name, or a number from 1'),
  header: asSetting(shape.header, "the columns' names, each once"),
  aliases: either(either(path, finder), entities),
  exactNames: flag,
};
const data = either(path, rule<Row[]>('a list of rows', Array.isArray));
const severalData = either(path, rule<Row[] | string[]>('a list of paths or of rows', Array.isArray));
const rows = rule<Rows>(
  'rows in any iterable',
  (value) =>
    typeof value === 'object' &&
    value !== null &&
    (Symbol.iterator in value || Symbol.asyncIterator in value),
);
const shard = either(
  oneOf(['auto']),
  rule<Place>(
    '{ index, count }',
    (value) => isObject(value) && number.accepts(value.index) && number.accepts(value.count),
  ),
);
const sweep = resultOf<sweeps.Sweep>('readSweep', ['folder', 'arms', 'cells', 'folds']);

const sources = {
  ...observed,
  config: either(path, rule<ConfigInput>('an object of settings', isPlain)),
  data: severalData,
  validation: data,
  lexicon: paths,
  aliases: path,
  set: rule<Record<string, unknown>>("settings by dotted key, as in { 'loss.lambda': 0.5 }", isPlain),
};
const loss = listOf(
  either(path, rule<OwnLoss>('a loss term', isObject)),
  'loss terms or the paths of modules',
);
const fitting = {
  ...sources,
  loss,
  keepOut: severalData,
  ...runtime,
  encoder,
  init: path,
  overwrite: flag,
  signal,
};
const rewriting = { ...reading, ...observed, data: required(path), wholeText: flag, overwrite: flag };
const scoring = {
  ...loading,
  ...reading,
  model: required(model),
  data: required(either(path, rows)),
  signal,
};

export const train = checked(training.train, {
  ...fitting,
  unlabelled: severalData,
  teacher: path,
  out: path,
  resume: flag,
});

export const ablate = checked(ablating.ablate, {
  ...fitting,
  unlabelled: either(path, paths),
  out: required(path),
  test: either(data, listOf(path, 'paths')),
  lambda: listOf(number, 'numbers'),
  rows: listOf(number, 'numbers'),
  variants: texts,
  grid: rule<Record<string, unknown[]>>(
    "lists of values by dotted key, as in { 'train.epochs': [3, 5] }",
    (value) => isPlain(value) && Object.values(value).every(Array.isArray),
  ),
  controls: flag,
  seeds: number,
  folds: number,
  hideTest: flag,
  baselines: flag,
  shard,
});
export const readSweep = checkedArguments(sweeps.readSweep, { folder: path });
export const analyseSweep = checked(
  analysing.analyseSweep,
  { ...observed, baselines: flag, signal },
  { sweep },
);
export const writeSweepReport = checked(sweepReports.writeSweepReport, observed, {
  sweep,
  analysis: resultOf<analysing.Analysis>('analyseSweep', ['questions', 'standings', 'cells']),
});
export const writeRunReport = checked(runReports.writeRunReport, observed, { folder: path });

export const loadModel = checked(models.loadModel, loading, { folder: path });
const prediction = { ...scoring, findEntities: flag };
export const predict = checked(predicting.predict, prediction);
export const streamPredictions = checked(predicting.streamPredictions, prediction);
export const predictToFile = checked(predictionFiles.predictToFile, {
  ...prediction,
  out: required(path),
  overwrite: flag,
  json: flag,
  shard,
});
/** Finds the entities of a list in texts. A plain name is its own only alias. */
export class EntityFinder extends finders.NameFinder {
  constructor(given: Iterable<string | finders.KnownEntity>) {
    // A string is iterable too, but its letters are not meant as names.
    const list = typeof given === 'object' && given?.[Symbol.iterator] ? [...given] : given;
    requireValue('EntityFinder', 'entities', required(entities), list);
    super(list);
  }
}
export const readAliases = checked(
  aliasFiles.readAliases,
  { ...observed, ofFirms: flag, encoding: text },
  { file: path },
);
export const evaluate = checked(evaluating.evaluate, {
  ...scoring,
  data: required(either(either(path, paths), rows)),
  includeSeen: flag,
  findEntities: flag,
});
export const evaluatePredictions = checked(otherTools.evaluatePredictions, {
  ...scoring,
  model,
  data: required(data),
  predictions: required(table),
  predictionColumn: text,
  wholeText: flag,
  includeSeen: flag,
});
export const compare = checked(comparing.compare, {
  ...runtime,
  ...observed,
  ...reading,
  baseline: required(model),
  candidate: required(model),
  data: required(severalData),
  maxDrop: number,
  includeSeen: flag,
  signal,
});
export const serve = checked(serving.serve, {
  ...loading,
  model: required(model),
  columns: reading.columns,
  aliases: reading.aliases,
  exactNames: reading.exactNames,
  findEntities: flag,
  port: wholeNumber,
  host: text,
  maxQueue: wholeNumber,
});
export const explain = checked(explaining.explain, {
  ...loading,
  model: required(model),
  text: required(text),
  entities: texts,
});
export const renderExplanation = checkedArguments(pictures.renderExplanation, {
  explanation: resultOf<explaining.Explanation>('explain', ['text', 'targets']),
  format: oneOf<pictures.PictureFormat>(['png', 'svg', 'html']),
});

export const exportModel = checked(exporting.exportModel, {
  ...reading,
  ...observed,
  run: required(path),
  out: required(path),
  overwrite: flag,
  quantize: oneOf(['int8']),
  checkpoint,
  backend: runtime.backend,
  data: severalData,
  validation: data,
  minF1: number,
  baseline: model,
  maxDrop: number,
  maxEmbeddedBytes: number,
  signal,
});
export const verify = checked(verifying.verify, { ...observed, bundle: required(path) });
export const publish = checked(publishing.publish, {
  ...observed,
  bundle: required(path),
  repo: required(text),
  public: flag,
  signal,
});

export const checkData = checked(dataChecks.checkData, { ...sources, encoder });
export const splitData = checked(splitting.splitData, {
  ...rewriting,
  out: required(path),
  shares: listOf(number, 'numbers', 3),
  seed: wholeNumber,
});
export const convertData = checked(converting.convertData, {
  ...rewriting,
  out: path,
  format: oneOf(['jsonl', 'csv', 'tsv']),
  unlabelled: flag,
});
export const reviewData = checked(reviewing.reviewData, {
  ...observed,
  ...runtime,
  config: sources.config,
  data: sources.data,
  lexicon: paths,
  aliases: path,
  set: sources.set,
  loss,
  encoder,
  init: path,
  signal,
  overwrite: flag,
  out: path,
  folds: wholeNumber,
});
export const selectData = checked(selecting.selectData, {
  ...prediction,
  count: required(wholeNumber),
  exclude: paths,
  out: path,
  overwrite: flag,
});
export const readDictionary = checked(
  dictionaries.readDictionary,
  { ...observed, encoding: text },
  { name: path },
);
export const checkLexicon = checked(lexiconChecks.checkLexicon, {
  ...sources,
  encoder,
  lexicon: required(paths),
});
export const buildLexicon = checked(lexiconBuilding.buildLexicon, {
  ...sources,
  size: wholeNumber,
  out: path,
  overwrite: flag,
});

export const setup = checked(settingUp.setup, {
  ...observed,
  device: runtime.device,
  cuda: oneOf([12, 13]),
  encoders: paths,
  ranks: flag,
});
export const doctor = checked(diagnosing.doctor, { ...runtime, ...observed });
