import type { Reading } from '../data/rows/reading-settings.js';
import type { StreamedData } from '../run/reading.js';
import type { LoadOptions } from './engines/engine.js';
import { loadModel, type Model } from './model.js';

export interface ScoringOptions extends LoadOptions, Omit<Reading, 'wholeText'> {
  /** A run or a bundle, or a model that is already loaded. */
  model: string | Model;
  /** A path, `-` for standard input, or rows in any iterable. */
  data: StreamedData;
  signal?: AbortSignal;
}

/** `release` disposes of the model only if it was loaded here. */
export async function borrowModel(
  model: string | Model,
  options: LoadOptions,
): Promise<{ model: Model; release: () => void }> {
  if (typeof model !== 'string') return { model, release: () => undefined };
  const loaded = await loadModel(model, options);
  return { model: loaded, release: () => loaded.dispose() };
}

/** Borrows the model for as long as `work` takes. */
export async function withModel<Result>(
  given: string | Model,
  options: LoadOptions,
  work: (model: Model) => Promise<Result>,
): Promise<Result> {
  const { model, release } = await borrowModel(given, options);
  return work(model).finally(release);
}
