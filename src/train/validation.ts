import type { Target } from '../data/batch/targets.js';
import type { Scores } from '../infer/engines/engine.js';
import { scoreTargets } from '../infer/score.js';
import { scoreWindows } from '../infer/windows.js';
import type { Trainer } from './trainer.js';

/** The scores of all `targets`, of which each rank works out a part. Nothing if a signal cut any rank short. */
export async function validationScores(
  { weights, cache, ranks, lossSettings }: Trainer,
  targets: Target[],
  signal?: AbortSignal,
): Promise<Scores[] | undefined> {
  const edge = (rank: number): number => Math.floor((rank * targets.length) / ranks.count);
  const own = targets.slice(edge(ranks.index), edge(ranks.index + 1));
  const score = (windows: Target[]): Promise<Scores[]> => scoreTargets(weights, windows, { signal, cache });
  const scores = await scoreWindows({ score }, lossSettings.labels, own).catch((error: unknown) => {
    if (error !== signal?.reason) throw error;
    return undefined;
  });
  const parts = ranks.gather(scores);
  return parts.every((part) => part !== undefined) ? parts.flat() : undefined;
}
