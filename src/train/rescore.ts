import type { Backend } from '../backend/backend.js';
import { floatBackend } from '../backend/open.js';
import type { Target } from '../data/batch/targets.js';
import { computeMetrics, type Outcome, outcomesOf } from '../evaluate/metrics.js';
import { MAX_INT8_FALL, shortfallOf } from '../evaluate/evidence.js';
import { scoreTargets } from '../infer/score.js';
import { scoreWindows } from '../infer/windows.js';
import { Weights } from '../models/weights.js';
import { withMergedWeights } from '../run/stored-weights.js';

/**
 * Scores a checkpoint as `predict` will, with its adapters merged, which training did not do. One that was trained
 * in int8 goes on scoring in it if it passes the check that `export` makes of int8.
 */
export async function scoreAsPredicted(
  file: string,
  { backend, architecture }: Weights,
  labels: string[],
  validation: Target[],
): Promise<{ outcomes: Outcome[]; suitsInt8: boolean }> {
  async function outcomesOn(scoring: Backend): Promise<Outcome[]> {
    const weights = withMergedWeights(file, (read) => new Weights(scoring, architecture, read, 'scoring'));
    try {
      weights.pack();
      const scores = await scoreWindows(
        { score: (windows) => scoreTargets(weights, windows) },
        labels,
        validation,
      );
      return outcomesOf(labels, validation, scores);
    } finally {
      weights.dispose();
    }
  }

  const inFloats = await outcomesOn(await floatBackend(backend));
  const rows = validation.map(({ example }) => example);
  if (backend.runtime.precision !== 'int8' || shortfallOf(labels, rows))
    return { outcomes: inFloats, suitsInt8: false };
  const inInt8 = await outcomesOn(backend);
  const suitsInt8 =
    computeMetrics(labels, inFloats).macroF1 - computeMetrics(labels, inInt8).macroF1 < MAX_INT8_FALL;
  return { outcomes: suitsInt8 ? inInt8 : inFloats, suitsInt8 };
}
