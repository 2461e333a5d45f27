export { ablate, type AblateResult } from './ablate/ablate.js';
export { analyseSweep, type Analysis } from './ablate/analysis.js';
export type { AblateOptions } from './ablate/options.js';
export { writeSweepReport } from './ablate/report.js';
export { type Arm, type Cell, readSweep, type Sweep } from './ablate/sweep-folder.js';
export type { Runtime, RuntimeOptions } from './backend/runtime.js';
export { convertData, type ConvertOptions, type ConvertResult } from './data/convert.js';
export { type Dictionary, readDictionary } from './data/dictionaries/dictionary.js';
export type { Row } from './data/example.js';
export { splitData, type SplitOptions, type SplitResult } from './data/split.js';
export { type Diagnosis, doctor } from './doctor/doctor.js';
export { BertDcaError, CheckError, InputError, SetupError, TrainingError } from './errors.js';
export type { ProgressEvent } from './events.js';
export { exportModel, type ExportOptions, type ExportResult } from './export/export.js';
export { type Verification, verify, type VerifyOptions } from './export/verify.js';
export { readAliases } from './infer/aliases.js';
export { EntityFinder, type FoundEntity, type KnownEntity } from './infer/entity-finder.js';
export {
  evaluatePredictions,
  type EvaluatePredictionsOptions,
  type PredictionsEvaluation,
} from './infer/evaluate-predictions.js';
export { evaluate, type EvaluateOptions, type Evaluation } from './infer/evaluate.js';
export { explain, type ExplainOptions, type Explanation } from './infer/explain.js';
export type { ClassScores, Metrics } from './infer/metrics.js';
export { loadModel, type LoadOptions, type Model } from './infer/model.js';
export type { ScoringOptions } from './infer/options.js';
export { type PredictFileOptions, type PredictFileResult, predictToFile } from './infer/predict-file.js';
export { predict, type Prediction, type PredictOptions, streamPredictions } from './infer/predict.js';
export { type PictureFormat, renderExplanation } from './report/render-explanation.js';
export { writeRunReport } from './report/run-report.js';
export type { ConfigInput } from './run/config.js';
export type { Manifest } from './run/manifest.js';
export { setup, type SetupOptions, type SetupResult } from './setup.js';
export { buildLexicon, type BuildLexiconOptions, type BuiltLexicon } from './train/build-lexicon.js';
export { checkData, type CheckDataOptions, type DataReport } from './train/checks/check-data.js';
export { checkLexicon, type CheckLexiconOptions, type LexiconReport } from './train/checks/check-lexicon.js';
export type { TrainOptions } from './train/options.js';
export { train, type TrainResult } from './train/train.js';
