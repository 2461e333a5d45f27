import type { Frequency } from '../calendar.js';
import type { Side } from '../choices.js';
import type { Dropped } from '../dropped.js';
import type { BenchmarkFit } from './benchmarks.js';
import type { ModelFit } from './fit.js';
import type { Kind } from './series.js';

export interface DynamicsPeriod {
  period: string;
  /** Its last day. */
  date: string;
}

export interface DynamicsPoint extends DynamicsPeriod, Partial<Record<Kind, number | null>> {
  /** Whether the spline made it. */
  interpolated: boolean;
  /** At the period's last close. */
  price?: number | null;
}

export interface DynamicsResult {
  firm?: string;
  sentiment: Side;
  /** Of the series as it was fitted, and of the counts as they were given. */
  frequency: Frequency;
  givenFrequency: Frequency;
  series: DynamicsPoint[];
  /** How many of its counts were fitted. */
  observations: number;
  /** The periods of each model's forecast. */
  ahead: DynamicsPeriod[];
  models: ModelFit[];
  benchmarks: BenchmarkFit[];
  /** What a reader of the figures must know. */
  cautions: string[];
  dropped: Dropped;
  /** The page that was written. */
  report?: string;
}
