import { askPython } from './python.js';

export interface ClassicalReply {
  tfidf: Record<string, number>[][];
  vader: Record<'compound' | 'pos' | 'neg' | 'neu', number>[];
  fits: { seconds: number; scores: number[][] }[][];
}

/** See test/reference/classical.py for the request. */
export function askClassical(request: Partial<Record<keyof ClassicalReply, unknown[]>>): ClassicalReply {
  return askPython('classical.py', request);
}
