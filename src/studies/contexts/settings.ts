import { InputError } from '../../errors.js';
import { numbersOf } from '../options.js';
import { MOST_CLUSTERS } from './numerics/kmeans.js';

export interface FitSettings {
  /** The number of contexts. Without it, the gap statistic chooses from `minK` to `maxK`. */
  k?: number;
  minK: number;
  maxK: number;
  /** The gap statistic's reference samples. */
  references: number;
  /** The most clauses that the centres are fitted on. */
  sample: number;
  seed: number;
}

export interface ContextsSettings extends FitSettings {
  /** How many times the clauses are assigned at random, as a check. */
  draws: number;
}

const RANGES = {
  k: [undefined, 1, MOST_CLUSTERS],
  minK: [2, 1, MOST_CLUSTERS],
  maxK: [150, 1, MOST_CLUSTERS],
  references: [10, 2, 1000],
  sample: [20_000, 10, 1_000_000],
  seed: [0, 0, 2 ** 32],
  draws: [20, 0, 10_000],
} as const satisfies Record<keyof ContextsSettings, unknown>;

export function settingsOf(given: Partial<ContextsSettings>): ContextsSettings {
  const settings = numbersOf(given, RANGES);
  if (settings.minK > settings.maxK)
    throw new InputError(`--min-k ${settings.minK} is above --max-k ${settings.maxK}. Raise --max-k.`);
  return settings;
}
