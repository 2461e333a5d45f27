import { smoothedIdf } from '../../stats/idf.js';
import { emptyMatrix, type SparseMatrix } from './sparse.js';

interface TfidfOptions {
  /** Terms in fewer documents are dropped. */
  minDocuments?: number;
  /** Counts a term as 1 + ln(count). */
  sublinear?: boolean;
}

interface Tfidf {
  /** Of each column. */
  terms: string[];
  /** The documents that it was fitted on. */
  matrix: SparseMatrix;
  transform(documents: Iterable<readonly string[]>): SparseMatrix;
}

export function withBigrams(words: readonly string[]): string[] {
  const terms = words.slice();
  for (let index = 1; index < words.length; index++) terms.push(`${words[index - 1]} ${words[index]}`);
  return terms;
}

/** A document's distinct terms, by number, each followed by its count. */
type Counts = number[];

function countTerms(documents: Iterable<readonly string[]>, idOf: (term: string) => number): Counts[] {
  const tally: number[] = [];
  return Array.from(documents, (terms) => {
    const counts: Counts = [];
    for (const term of terms) {
      const id = idOf(term);
      if (id < 0) continue;
      while (tally.length <= id) tally.push(0);
      if (tally[id]!++ === 0) counts.push(id, 0);
    }
    for (let at = 0; at < counts.length; at += 2) {
      counts[at + 1] = tally[counts[at]!]!;
      tally[counts[at]!] = 0;
    }
    return counts;
  });
}

/**
 * Weighs terms as scikit-learn's `TfidfVectorizer` does: smoothed inverse document frequency, and rows of unit
 * length. Documents are read once, so they may come from a generator.
 */
export function fitTfidf(
  documents: Iterable<readonly string[]>,
  { minDocuments = 1, sublinear = false }: TfidfOptions = {},
): Tfidf {
  const ids = new Map<string, number>();
  const counted = countTerms(documents, (term) => ids.get(term) ?? ids.set(term, ids.size).size - 1);
  const frequencies = new Int32Array(ids.size);
  for (const counts of counted) for (let at = 0; at < counts.length; at += 2) frequencies[counts[at]!]!++;
  const terms: string[] = [];
  const columnOf = new Int32Array(ids.size).fill(-1);
  for (const [term, id] of ids) if (frequencies[id]! >= minDocuments) columnOf[id] = terms.push(term) - 1;
  const idf = Float64Array.from(frequencies, (held) => smoothedIdf(held, counted.length));

  const weigh = (rows: Counts[]): SparseMatrix => {
    const room = rows.reduce((total, counts) => total + counts.length / 2, 0);
    const { starts, columns, values } = emptyMatrix(rows.length, terms.length, room);
    let filled = 0;
    rows.forEach((counts, row) => {
      let squares = 0;
      for (let at = 0; at < counts.length; at += 2) {
        const id = counts[at]!;
        if (columnOf[id]! < 0) continue;
        const value = (sublinear ? 1 + Math.log(counts[at + 1]!) : counts[at + 1]!) * idf[id]!;
        columns[filled] = columnOf[id]!;
        values[filled++] = value;
        squares += value * value;
      }
      for (let entry = starts[row]!; entry < filled; entry++) values[entry]! /= Math.sqrt(squares);
      starts[row + 1] = filled;
    });
    return {
      width: terms.length,
      starts,
      columns: columns.slice(0, filled),
      values: values.slice(0, filled),
    };
  };
  return {
    terms,
    matrix: weigh(counted),
    transform: (others) => weigh(countTerms(others, (term) => ids.get(term) ?? -1)),
  };
}
