import type { Effects } from './effects.js';
import type { FittedContexts, Measurement } from './fitted.js';
import type { Gap } from './numerics/gap.js';

export interface ContextSummary {
  /** From 1. */
  context: number;
  /** Numbers of clauses. */
  clauses: number;
  negative: number;
  positive: number;
  /** Of the documents that it was fitted on, the most central first. */
  central: string[];
}

export interface ContextsResult extends Pick<FittedContexts, 'encoder' | 'sampled'>, Measurement {
  documents: number;
  clauses: number;
  /** Null where k was given. */
  gap: Gap | null;
  contexts: ContextSummary[];
  effects?: Effects;
  /** The page that was written. */
  report?: string;
}
