import { InputError } from '../../errors.js';
import { countDropped, describeDropped, type Dropped } from '../dropped.js';
import { detached } from '../filings/detached.js';
import type { Document } from '../filings/documents.js';
import { languageAdvice } from '../language/coverage.js';
import { languageOf } from '../language/languages.js';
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
  const waiting: (Omit<DocumentEntry, 'clauses'> & { pieces: string[] })[] = [];
  const judged: Clause[] = [];
  let unjudged = 0;

  async function store(): Promise<void> {
    corpus.count += judged.length;
    await clauses.add(judged.splice(0));
  }

  /** A clause that cannot be read is left out, as it would pass for neutral, and so is a document of mostly such. */
  async function judgeWaiting(): Promise<void> {
    const signs = await judge.signsOf(waiting.flatMap(({ pieces }) => pieces));
    let next = (unjudged = 0);
    for (const { pieces, ...entry } of waiting.splice(0)) {
      const read = pieces.flatMap((piece): Clause[] => {
        const sign = signs[next++];
        return sign === undefined ? [] : [[corpus.documents.length, sign, piece]];
      });
      if (2 * read.length <= pieces.length) {
        countDropped(corpus.dropped, 'the model cannot read it');
        continue;
      }
      corpus.documents.push({ ...entry, clauses: read.length });
      for (const clause of read) if (judged.push(clause) === CLAUSES_AT_ONCE) await store();
    }
  }

  for await (const { id, firm, date, text = '', problem } of source) {
    const unread = problem ?? judge.coverage.problemOf(languageOf(text));
    const pieces = unread ? [] : cut(text);
    if (pieces.length === 0) countDropped(corpus.dropped, unread ?? 'no words');
    else waiting.push({ id: detached(id), firm, date, pieces });
    if ((unjudged += pieces.length) >= CLAUSES_AT_ONCE) await judgeWaiting();
  }
  if (waiting.length > 0) await judgeWaiting();
  if (judged.length > 0) await store();
  if (corpus.count === 0)
    throw new InputError(
      `No document has any text to score. ${describeDropped(corpus.dropped)}${languageAdvice(Object.keys(corpus.dropped))}`,
    );
  return corpus;
}
