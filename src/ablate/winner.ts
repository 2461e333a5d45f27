import { groupBy } from '../group-by.js';
import { computeMetrics, type Metrics } from '../infer/metrics.js';
import type { Arm, DoneCell, Sweep } from './sweep-folder.js';

export function cellMetrics({ labels, folds }: Sweep, cell: DoneCell, part: 'validation' | 'test'): Metrics {
  const outcomes = folds[cell.fold]![part].map(({ label }, row) => ({
    truth: labels.indexOf(label),
    probabilities: cell[part].probabilities[row]!,
  }));
  return computeMetrics(labels, outcomes);
}

/**
 * The arm with the highest mean validation macro-F1, and on a tie the lower cross-entropy, over the seeds and
 * folds that every arm has tried. An arm that failed more often than another cannot win, nor can a placebo.
 */
export function chooseWinner(sweep: Sweep): Arm | undefined {
  const rounds = [...groupBy(sweep.cells, ({ seed, fold }) => `${seed}/${fold}`).values()];
  const cells = rounds.filter(({ length }) => length === sweep.arms.length).flat();
  const ranked = sweep.arms
    .filter(({ placebo }) => !placebo)
    .map((arm) => {
      const scores = cells.flatMap((cell) =>
        cell.arm === arm.id && cell.status === 'done' ? cellMetrics(sweep, cell, 'validation') : [],
      );
      const total = (key: 'macroF1' | 'crossEntropy'): number =>
        scores.reduce((sum, score) => sum + score[key], 0);
      return { arm, done: scores.length, macroF1: total('macroF1'), crossEntropy: total('crossEntropy') };
    })
    .filter(({ done }) => done > 0)
    .sort((a, b) => b.done - a.done || b.macroF1 - a.macroF1 || a.crossEntropy - b.crossEntropy);
  return ranked[0]?.arm;
}
