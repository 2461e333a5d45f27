import type { ReadOptions } from '../data/dataset.js';
import type { Data } from '../run/reading.js';
import type { LoadOptions, Model } from './model.js';

export interface ScoringOptions extends LoadOptions, Pick<ReadOptions, 'columns'> {
  /** A run folder, or a model that is already loaded. */
  model: string | Model;
  data: Data;
  signal?: AbortSignal;
}
