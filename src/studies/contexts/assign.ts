import { countOf, type Points } from '../../stats/points.js';
import type { Corpus } from './collect.js';
import type { Placement, Tools } from './fit.js';
import { nearestCentres } from './numerics/distances.js';
import type { Counts } from './shares.js';

interface ClauseRow {
  document: string;
  /** From 1. */
  context: number;
  sentiment: string;
  clause: string;
}

interface Assigned {
  counts: Counts;
  /** For each context, the clauses nearest to its centre, no two alike once masked. */
  central: string[][];
}

const CENTRAL_CLAUSES = 5;
/** Filings repeat themselves, and last year's. This many recent clauses are not embedded again. */
const REMEMBERED = 50_000;
const SENTIMENTS = ['negative', 'neutral', 'positive'];

/** Gives every clause the context of the nearest centre, and hands them to `onRows` a batch at a time. */
export async function assignClauses(
  { documents, clauses, count }: Corpus,
  { centres, placements = new Map() }: { centres: Points; placements?: Map<string, Placement> },
  { multiplier, embedder, mask, onEvent }: Tools,
  onRows: (rows: ClauseRow[]) => Promise<void>,
): Promise<Assigned> {
  const columns = (): Int32Array[] =>
    Array.from({ length: countOf(centres) }, () => new Int32Array(documents.length));
  const counts: Counts = { documents, all: columns(), negative: columns(), positive: columns() };
  const nearest = counts.all.map((): { text: string; masked: string; distance: number }[] => []);
  const recent = new Map<string, Placement>();
  const known = (masked: string): Placement | undefined => placements.get(masked) ?? recent.get(masked);
  let done = 0;

  for await (const batch of clauses.batches()) {
    if (recent.size > REMEMBERED) recent.clear();
    const allMasked = batch.map(([, , text]) => mask(text));
    const fresh = [...new Set(allMasked.filter((masked) => !known(masked)))];
    const { labels, distances } = nearestCentres(multiplier, await embedder.embed(fresh), centres);
    fresh.forEach((masked, at) => recent.set(masked, [labels[at]!, distances[at]!]));

    const rows = batch.map(([document, sign, text], at): ClauseRow => {
      const masked = allMasked[at]!;
      const [context, distance] = known(masked)!;
      counts.all[context]![document]!++;
      if (sign !== 0) counts[sign < 0 ? 'negative' : 'positive'][context]![document]!++;
      const best = nearest[context]!;
      if (
        distance < (best[CENTRAL_CLAUSES - 1]?.distance ?? Infinity) &&
        best.every((other) => other.masked !== masked)
      ) {
        best.push({ text, masked, distance });
        best.sort((a, b) => a.distance - b.distance).splice(CENTRAL_CLAUSES);
      }
      return {
        document: documents[document]!.id,
        context: context + 1,
        sentiment: SENTIMENTS[sign + 1]!,
        clause: text,
      };
    });
    await onRows(rows);
    onEvent?.({
      type: 'progress',
      task: 'Assigning',
      done: (done += batch.length),
      total: count,
      unit: 'clauses',
    });
  }
  return { counts, central: nearest.map((best) => best.map(({ text }) => text)) };
}
