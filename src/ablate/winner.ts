import { groupBy } from '../base/group-by.js';
import { computeMetrics, type Outcome } from '../evaluate/metrics.js';
import { sum } from '../stats/summary.js';
import type { Arm, DoneCell, Sweep, SweepRow } from './sweep-folder.js';

/** The rows that these cells scored, end to end. */
export function scoredRows(
  { labels, folds }: Sweep,
  cells: DoneCell[],
  part: 'validation' | 'test',
): (SweepRow & Outcome)[] {
  return cells.flatMap((cell) =>
    folds[cell.fold]![part].map((row, index) => ({
      ...row,
      truth: labels.indexOf(row.label),
      probabilities: cell[part].probabilities[index]!,
    })),
  );
}

/**
 * The arm with the highest mean validation macro-F1, and on a tie the lower cross-entropy, over the seeds and
 * folds that every arm has tried. A seed's folds are pooled, as in the results table. An arm that failed more
 * often than another cannot win, nor can a placebo.
 */
export function chooseWinner(sweep: Sweep): Arm | undefined {
  const rounds = [...groupBy(sweep.cells, ({ seed, fold }) => `${seed}/${fold}`).values()];
  const cells = rounds.filter(({ length }) => length === sweep.arms.length).flat();
  const ranked = sweep.arms
    .filter(({ placebo }) => !placebo)
    .map((arm) => {
      const own = cells.filter((cell) => cell.status === 'done').filter((cell) => cell.arm === arm.id);
      const scores = [...groupBy(own, ({ seed }) => seed).values()].map((ofSeed) =>
        computeMetrics(sweep.labels, scoredRows(sweep, ofSeed, 'validation')),
      );
      const total = (key: 'macroF1' | 'crossEntropy'): number => sum(scores.map((score) => score[key]));
      return { arm, done: own.length, macroF1: total('macroF1'), crossEntropy: total('crossEntropy') };
    })
    .filter(({ done }) => done > 0)
    .sort((a, b) => b.done - a.done || b.macroF1 - a.macroF1 || a.crossEntropy - b.crossEntropy);
  return ranked[0]?.arm;
}
