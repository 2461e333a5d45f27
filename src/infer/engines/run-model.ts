import { openBackend } from '../../backend/open.js';
import type { Preprocessor } from '../../data/batch/targets.js';
import { fileSha256, fileStamp } from '../../io/files.js';
import { Weights } from '../../models/weights.js';
import { checkpointFile, readRun, type Run } from '../../run/folder.js';
import { preprocessorFor } from '../../run/reading.js';
import { checkpointSummary, withScoringWeights } from '../../run/scoring-weights.js';
import { tagPassages } from '../find/tag.js';
import { scoreTargets } from '../score.js';
import type { LoadOptions, ModelParts } from './engine.js';

/** `known` is for a caller that has read the run already. */
export async function openRun(
  folder: string,
  options: LoadOptions,
  known?: { run: Run; preprocessor: Preprocessor },
): Promise<ModelParts> {
  const run = known?.run ?? readRun(folder);
  const file = checkpointFile(folder, options.checkpoint);
  const [backend, preprocessor] = await Promise.all([
    openBackend({ ...options, suitsInt8: checkpointSummary(file).suitsInt8 }),
    known?.preprocessor ?? preprocessorFor(run),
  ]);
  const fingerprint = fileStamp(file);
  const weights = withScoringWeights(
    file,
    (read) => new Weights(backend, run.record.architecture, read, 'scoring'),
  );
  weights.pack();
  return {
    task: run.record,
    preprocessor,
    engine: {
      runtime: backend.runtime,
      score: (targets, scoring) => scoreTargets(weights, targets, scoring),
      tag: run.record.architecture.tagger ? (...given) => tagPassages(weights, ...given) : undefined,
      dispose: () => weights.dispose(),
    },
    seen: { texts: Object.values(run.seen).flat() },
    fingerprint,
    async identity() {
      const sha256 = await fileSha256(file);
      // A run that is still training may have replaced the weights that were loaded.
      return fileStamp(file) === fingerprint
        ? JSON.stringify([sha256, run.record, run.lexicon])
        : fingerprint;
    },
  };
}
