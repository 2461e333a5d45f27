// What the options can be. The command line and the paper's config read these too, so this file imports nothing.

export const DATE_ORDERS = ['dmy', 'mdy', 'ymd'] as const;
export type DateOrder = (typeof DATE_ORDERS)[number];
export const LINKS = ['aliases', 'column', 'both'] as const;
export const SCORE_KINDS = ['label', 'probability'] as const;
export const REPEATS = ['day', 'ever', 'keep'] as const;
export const CRASH_PERIODS = ['year', 'quarter'] as const;
export const VCOVS = ['iid', 'robust'] as const;
export const SIGNALS = ['threshold', 'zscore', 'rank'] as const;
export const SIZINGS = ['equal', 'score', 'volatility'] as const;
export const SECTIONS = ['all', 'mda'] as const;
export const POOLINGS = ['mean', 'max'] as const;
export const SIDES = ['negative', 'positive'] as const;
export type Side = (typeof SIDES)[number];
export const PROCESSES = ['sir', 'ricker'] as const;

/** Those that `columns` can name, in each kind of table. */
export const ROLES = {
  news: ['date', 'headline', 'lead', 'text', 'firm', 'type', 'source'],
  prices: ['firm', 'date', 'return', 'adjusted', 'close', 'previous', 'change', 'factor', 'volume'],
  panel: ['firm', 'period'],
  ratings: ['firm', 'date', 'rating'],
  scores: ['firm', 'date', 'score'],
  documents: ['text', 'id', 'firm', 'date', 'sector'],
  counts: ['date', 'firm', 'negative', 'positive', 'neutral'],
} as const;
