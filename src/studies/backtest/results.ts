import type { Dropped } from '../dropped.js';
import type { Benchmark } from './benchmark.js';
import type { CurvePoint, Performance } from './metrics.js';
import type { Strategy } from './settings.js';

/** A firm's share of the capital from that day's close until its next row; below 0 for a short position. */
export interface Position {
  date: string;
  firm: string;
  weight: number;
  reason: 'signal' | 'stop-loss';
}

export interface BacktestResult {
  strategy: Strategy;
  firms: number;
  benchmark: Benchmark['kind'];
  all: Performance;
  /** Null if the split leaves it no day. */
  inSample: Performance | null;
  outOfSample: Performance | null;
  curve: CurvePoint[];
  positions: Position[];
  dropped: Dropped;
  /** The page that was written. */
  report?: string;
}
