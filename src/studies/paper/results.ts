import type { Dropped } from '../dropped.js';
import type { NewsCounts } from '../news/score-news.js';
import type { Fit } from '../regress/fit.js';
import type { PaperDesign } from './design.js';
import type { PaperStep } from './sequence.js';

export interface PaperTable extends Omit<PaperStep, 'formulas' | 'lacks'> {
  /** By the half-panel jackknife. */
  models: Fit[];
  /** Why it has no models. */
  skipped?: string;
  /** The same by the paper's own estimator, which is biased where news reacts to returns. */
  uncorrected: Fit[];
}

export interface PaperResult {
  report: string;
  design: PaperDesign;
  scorer: 'dictionary' | 'model';
  news: NewsCounts;
  /** Before the regressions, by source. Each model counts its own. */
  dropped: Record<string, Dropped>;
  tables: PaperTable[];
}
