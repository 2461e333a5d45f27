import type { Target } from '../data/batch/targets.js';
import type { Scores } from '../infer/engines/engine.js';
import { scoreTargets } from '../infer/score.js';
import { scoreWindows } from '../infer/windows.js';
import type { Learner } from './step.js';

/** The scores of all `targets`, of which each rank works out a part. Nothing if a signal cut any rank short. */
export async function validationScores(
  { weights, cache, exchange, lossSettings }: Learner,
  targets: Target[],
  signal?: AbortSignal,
): Promise<Scores[] | undefined> {
  const group = exchange?.group;
  const edge = (rank: number): number => Math.floor((rank * targets.length) / group!.count);
  const own = group ? targets.slice(edge(group.index), edge(group.index + 1)) : targets;
  const score = (windows: Target[]): Promise<Scores[]> => scoreTargets(weights, windows, { signal, cache });
  const scores = await scoreWindows({ score }, lossSettings.labels, own).catch((error: unknown) => {
    if (error !== signal?.reason) throw error;
    return undefined;
  });
  const parts = group ? group.gather(scores) : [scores];
  return parts.every((part) => part !== undefined) ? parts.flat() : undefined;
}
