import { join } from 'node:path';
import { describeRuntime } from '../../backend/runtime.js';
import { Matcher } from '../../data/lexicon/matching.js';
import { Tokenizer } from '../../data/tokenizer/tokenizer.js';
import { notify } from '../../events.js';
import { BUNDLE_FILES, readManifest, requireHashes } from '../../run/manifest.js';
import type { LoadOptions, ModelParts } from './engine.js';
import { OnnxEngine } from './onnx-engine.js';

/** Refuses a graph or a tokenizer that is not the manifest's. The model card may be edited. */
export async function openBundle(
  folder: string,
  options: LoadOptions,
  { isChecked = false } = {},
): Promise<ModelParts> {
  const manifest = readManifest(folder);
  const { maxLength, precision, files, provenance } = manifest;
  const hashed = Object.entries(files).filter(([name]) => name !== BUNDLE_FILES.card);
  if (!isChecked) await requireHashes(folder, hashed);
  const tokenizer = Tokenizer.fromFile(join(folder, BUNDLE_FILES.tokenizer));
  // The dictionary is in the graph.
  const matcher = await Matcher.build({ positive: [], negative: [], neutral: [] }, tokenizer);
  const engine = await OnnxEngine.open(join(folder, BUNDLE_FILES.graph), precision, options);

  notify(options.onEvent, describeRuntime(engine.runtime));
  const ignored = (['backend', 'precision', 'checkpoint'] as const).filter(
    (name) => ![undefined, 'auto', precision].includes(options[name]),
  );
  if (ignored.length > 0)
    notify(
      options.onEvent,
      `A bundle runs as it was exported, so --${ignored.join(' and --')} has no effect`,
    );
  return {
    task: manifest,
    preprocessor: {
      tokenizer,
      matcher,
      maxLength,
      separate: provenance.architecture.entityPass === 'separate',
    },
    engine,
    seen: {
      files: Object.values(provenance.data)
        .flat()
        .flatMap(({ sha256 }) => sha256 ?? []),
    },
    fingerprint: manifest.digest,
    identity: () => Promise.resolve(manifest.digest),
  };
}
