import { readingOf } from '../../data/rows/reading-settings.js';
import type { Model } from '../../infer/model.js';
import { type ScoringOptions, withModel } from '../../infer/options.js';
import { readDataFor, type SeveralData } from '../../run/reading.js';
import type { SeenOptions } from '../seen.js';
import { answersOf, requireSameTask, scoreBaseline } from './baseline.js';
import { type ModelComparison, requireMaxDrop } from './comparison.js';

export interface CompareOptions extends Omit<ScoringOptions, 'model' | 'data' | 'checkpoint'>, SeenOptions {
  /** A run, a bundle, `hf:NAME@REVISION`, or a model that is already loaded. */
  baseline: string | Model;
  candidate: string | Model;
  /** A path, several paths, or labelled rows. */
  data: SeveralData;
  /** Throw a `DropError` if macro-F1 falls by more than this, on all the rows or on any one file. */
  maxDrop?: number;
}

async function compareModels(
  baseline: Model,
  candidate: Model,
  options: CompareOptions,
): Promise<ModelComparison> {
  const { task, engine } = candidate.parts;
  requireSameTask(baseline.parts.task, task);
  const columns = { ...baseline.parts.task.columns, ...task.columns };
  const reading = { ...readingOf(options), labelled: true, onEvent: options.onEvent };
  const dataset = await readDataFor({ ...task, columns }, options.data, reading);
  const scored = await scoreBaseline(baseline.parts, candidate.parts, dataset, options);
  return scored.compare(
    engine,
    await answersOf(engine, task.labels, scored.targets, 'Scoring the candidate', options),
  );
}

/** Sets two models side by side on the labelled rows whose texts neither has seen. It holds the rows in memory. */
export async function compare(options: CompareOptions): Promise<ModelComparison> {
  requireMaxDrop(options.maxDrop, options);
  return withModel(options.baseline, options, (baseline) =>
    withModel(options.candidate, options, (candidate) => compareModels(baseline, candidate, options)),
  );
}
