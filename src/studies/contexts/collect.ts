import { InputError } from '../../errors.js';
import { countDropped, describeDropped, type Dropped } from '../dropped.js';
import { detached } from '../filings/detached.js';
import type { Document } from '../filings/documents.js';
import type { Judge } from './sentiment.js';
import type { Spill } from './spill.js';

/** Its document's place, its sentiment as −1, 0 or +1, and its text. */
export type Clause = [document: number, sign: number, text: string];

export interface DocumentEntry {
  id: string;
  firm?: string;
  date?: string;
  clauses: number;
}

export interface Corpus {
  documents: DocumentEntry[];
  clauses: Spill<Clause>;
  count: number;
  dropped: Dropped;
}

/** Clauses judged, stored and embedded at a time. */
export const CLAUSES_AT_ONCE = 2048;

/** The one pass over the documents: their clauses, judged, go to `clauses`. */
export async function collectClauses(
  source: AsyncIterable<Document>,
  cut: (text: string) => string[],
  judge: Judge,
  clauses: Spill<Clause>,
): Promise<Corpus> {
  const corpus: Corpus = { documents: [], clauses, count: 0, dropped: {} };
  const waiting: Clause[] = [];

  async function store(): Promise<void> {
    const batch = waiting.splice(0);
    const signs = await judge.signsOf(batch.map(([, , text]) => text));
    await clauses.add(batch.map(([document, , text], at) => [document, signs[at]!, text]));
    corpus.count += batch.length;
  }

  for await (const { id, firm, date, text, problem } of source) {
    const pieces = cut(text ?? '');
    if (pieces.length === 0) {
      countDropped(corpus.dropped, problem ?? 'no words');
      continue;
    }
    const document = corpus.documents.push({ id: detached(id), firm, date, clauses: pieces.length }) - 1;
    for (const piece of pieces) if (waiting.push([document, 0, piece]) === CLAUSES_AT_ONCE) await store();
  }
  if (waiting.length > 0) await store();
  if (corpus.count === 0)
    throw new InputError(`No document has any text. ${describeDropped(corpus.dropped)}`);
  return corpus;
}
