import type { Dropped } from '../dropped.js';
import type { Facts } from '../filings/facts.js';

export type ByCategory<Value = number> = Record<string, Value>;

export interface DictionaryTone {
  /** Of 3 letters or more, by default. Numbers are not words. */
  words: number;
  counts: ByCategory;
  /** Each count over `words`. */
  proportional: ByCategory;
  /** The sum of the category's TF-IDF weights over ln(`words`). Null for a document of one word. */
  tfidf: ByCategory<number | null>;
  /** (positive − negative) / `words`. Null unless the dictionary has both. */
  net: number | null;
  /** The shares and the net tone once each negated word has changed sides. */
  withNegation: { positive: number; negative: number; net: number } | null;
}

export interface VaderTone {
  compound: number;
  positive: number;
  neutral: number;
  negative: number;
  counts: Record<'positive' | 'neutral' | 'negative', number>;
}

export interface ModelTone {
  /** Those that were scored. */
  chunks: number;
  /** Each label's mean or maximum over the chunks. */
  probabilities: ByCategory;
  /** Of those, positive less negative. Null for other label sets. */
  score: number | null;
}

/** Each is absent unless asked for, and null where it cannot be had. */
interface Extras {
  vader?: VaderTone | null;
  model?: ModelTone | null;
  abnormalReturn?: number | null;
}

export type ScoredDocument = { id: string; problem?: undefined } & Facts & DictionaryTone & Extras;
/** It keeps its place, with null for every measure. */
export type UnscoredDocument = { id: string; problem: string } & Facts &
  Record<keyof DictionaryTone, null> &
  Extras;
export type DocumentTone = ScoredDocument | UnscoredDocument;

export interface TopWord {
  word: string;
  count: number;
  /** Of all the category's matches. */
  share: number;
  /** Of the category's TF-IDF tone, summed over the documents. */
  tfidfShare: number;
  documents: number;
}

/** Means over a group of documents. */
export interface Trend {
  year: number | null;
  /** Null for all sectors together. */
  sector: string | null;
  documents: number;
  proportional: ByCategory;
  net: number | null;
}

export interface ReturnGroup {
  /** From 1, the least negative. */
  group: number;
  documents: number;
  negative: number;
  meanReturn: number;
  medianReturn: number;
}

export interface ToneResult {
  categories: string[];
  /** In the order of the input. */
  documents: DocumentTone[];
  topWords: ByCategory<TopWord[]>;
  /** By the year of the date, by sector, and by both. */
  trends: Trend[];
  /** Pearson's, between the two weightings. Null for under 3 documents, or a constant measure. */
  correlations: ByCategory<number | null>;
  /** With prices: abnormal returns by quintile of the negative share. */
  returns?: ReturnGroup[];
  /** The documents that have no tone. */
  dropped: Dropped;
  /** The documents that have a tone, but not one of the extras. */
  incomplete: Dropped;
  /** Of the published dictionaries. */
  credits: string[];
  /** The page that was written. */
  report?: string;
}

export const isScored = (document: DocumentTone): document is ScoredDocument =>
  document.problem === undefined;
