import { groupBy } from '../../base/group-by.js';
import { clauseOf } from '../../data/batch/clauses.js';
import { categoriesFor, type Target, windowsOf } from '../../data/batch/targets.js';
import { SENTIMENT_LABELS } from '../../data/rows/labels.js';
import { likeliest } from '../../infer/engines/engine.js';
import { Category } from '../../models/inputs.js';
import type { Config } from '../../run/config.js';

export interface ScoredTarget {
  target: Target;
  probabilities: number[];
}

/** By the dictionary's positive less its negative words in the target's own clause. */
function dictionaryLabel(target: Target): string {
  let balance = 0;
  for (const window of windowsOf(target)) {
    const clause = clauseOf(window);
    categoriesFor(window).forEach((category, token) => {
      // An entry of several tokens counts once.
      if (!clause[token] || window.passage.owners[token] !== token) return;
      balance += Number(category === Category.positive) - Number(category === Category.negative);
    });
  }
  return balance > 0 ? 'positive' : balance < 0 ? 'negative' : 'neutral';
}

/**
 * The best share of each predicted label's rows, in their own order. Taken label by label, or the easiest label would
 * crowd the others out. The dictionary only ranks the rows, so one that knows none of the words leaves it to confidence.
 *
 * A row that a filter chose is taken as certain, or the next model would learn the doubts that the filter has settled.
 */
export function keptRows<Row extends ScoredTarget>(
  rows: Row[],
  labels: string[],
  { model, filter = model === undefined ? 'dictionary' : 'none', keep }: Config['teacher'],
): Row[] {
  if (filter === 'none' && keep > 0) return rows;
  const byLabel = groupBy(rows, ({ probabilities }) => labels[likeliest(probabilities)]!);
  const kept = new Set(
    [...byLabel].flatMap(([label, own]) => {
      const asksDictionary = filter === 'dictionary' && SENTIMENT_LABELS.includes(label);
      const ranked = own.map((row) => {
        const agrees = asksDictionary && dictionaryLabel(row.target) === label;
        return { row, merit: Number(agrees) + Math.max(...row.probabilities) };
      });
      ranked.sort((a, b) => b.merit - a.merit);
      return ranked.slice(0, Math.ceil(keep * own.length)).map(({ row }) => row);
    }),
  );
  return rows
    .filter((row) => kept.has(row))
    .map((row) => {
      const predicted = likeliest(row.probabilities);
      return { ...row, probabilities: labels.map((_, label) => Number(label === predicted)) };
    });
}
