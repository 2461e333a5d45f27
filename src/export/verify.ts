import { isDeepStrictEqual } from 'node:util';
import { toTargets } from '../data/batch/targets.js';
import { CheckError } from '../errors.js';
import type { Observed } from '../events.js';
import { openBundle } from '../infer/engines/bundle-model.js';
import { modelFolder } from '../run/hub-bundle.js';
import { BUNDLE_FILES, type Manifest, readManifest, requireHashes } from '../run/manifest.js';
import { largestDifference } from './bundle/self-check.js';

export interface VerifyOptions extends Observed {
  bundle: string;
}

export interface Verification extends Pick<Manifest, 'format' | 'precision' | 'labels' | 'digest'> {
  bundle: string;
  /** Those whose hashes were checked. */
  files: string[];
  cases: number;
  /** Between a reference probability and this machine's. */
  largestDifference: number;
}

/** Checks a bundle's hashes, and its reference cases from raw text. A failure throws a `CheckError`. */
export async function verify({ bundle, onEvent }: VerifyOptions): Promise<Verification> {
  const folder = await modelFolder(bundle, { onEvent });
  const { format, precision, labels, digest, files, reference } = readManifest(folder);
  await requireHashes(folder, Object.entries({ [BUNDLE_FILES.card]: '', ...files }), true);
  const { engine, preprocessor } = await openBundle(folder, { onEvent }, { isChecked: true });
  try {
    const examples = reference.cases.map(({ text, entity, start, end }) => ({
      text,
      entity,
      spans: [{ start, end }],
    }));
    const targets = await toTargets(examples, preprocessor);
    const scores = await engine.score(targets);
    const differences = reference.cases.map(({ inputIds, entityTokens, probabilities }, index) => {
      const failure = (cause: string): CheckError =>
        new CheckError(`${bundle}: reference case ${index + 1} ${cause}. Do not use the bundle here.`);
      const { passage, tokens } = targets[index]!;
      if (!isDeepStrictEqual([passage.ids, tokens], [inputIds, entityTokens]))
        throw failure('is tokenised differently on this machine');
      const difference = largestDifference(scores[index]!.probabilities, probabilities);
      if (difference > reference.tolerance) {
        throw failure(
          `gives probabilities that are off by ${difference.toPrecision(2)}, which is over ${reference.tolerance}`,
        );
      }
      return difference;
    });
    return {
      bundle,
      format,
      precision,
      labels,
      digest,
      files: Object.keys(files),
      cases: targets.length,
      largestDifference: Math.max(...differences),
    };
  } finally {
    engine.dispose();
  }
}
