import type { Reading } from '../data/reading-settings.js';
import type { Data } from '../run/reading.js';
import type { LoadOptions, Model } from './model.js';

export interface ScoringOptions extends LoadOptions, Omit<Reading, 'wholeText'> {
  /** A run or a bundle, or a model that is already loaded. */
  model: string | Model;
  data: Data;
  signal?: AbortSignal;
}
