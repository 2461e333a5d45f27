import { type Target, windowsOf } from '../data/batch/targets.js';
import { sum } from '../stats/summary.js';
import { type Engine, likeliest, type ScoreOptions, type Scores } from './engines/engine.js';

/** Most mentions in a long text carry no news, and must not outvote the one that does. */
export const NEUTRAL_WINDOW_WEIGHT = 0.1;
/** The least that float32 holds. */
const LEAST_PROBABILITY = 1e-45;

export interface TargetScores extends Scores {
  /** Only for a target with several windows: the scores of each. The attention is then in those alone. */
  windows?: Scores[];
}

/**
 * The softmax of a weighted mean of the windows' logits. No temperature changes the weights, so calibrating the
 * result is the same as calibrating each window, as a run and its bundle do.
 */
export function combined(labels: string[], windows: Scores[]): number[] {
  const weights = windows.map(({ probabilities }) =>
    labels[likeliest(probabilities)] === 'neutral' ? NEUTRAL_WINDOW_WEIGHT : 1,
  );
  const powers = labels.map((_, label) => {
    const logits = windows.map(({ probabilities }) =>
      Math.log(Math.max(probabilities[label]!, LEAST_PROBABILITY)),
    );
    return Math.exp(sum(logits.map((logit, window) => logit * weights[window]!)) / sum(weights));
  });
  return powers.map((power) => power / sum(powers));
}

/** The scores of each target, from all its windows. An engine itself reads only the first. */
export async function scoreWindows(
  engine: Pick<Engine, 'score'>,
  labels: string[],
  targets: Target[],
  options: ScoreOptions = {},
): Promise<TargetScores[]> {
  if (!targets.some(({ laterWindows }) => laterWindows)) return engine.score(targets, options);
  const all = targets.flatMap(windowsOf);
  const onProgress = (done: number): void =>
    options.onProgress?.(Math.floor((done * targets.length) / all.length));
  const scores = await engine.score(all, { ...options, onProgress });
  let next = 0;
  return targets.map(({ laterWindows }) => {
    if (!laterWindows) return scores[next++]!;
    const windows = scores.slice(next, (next += 1 + laterWindows.length));
    return { probabilities: combined(labels, windows), windows };
  });
}
