import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Target } from '../../data/batch/targets.js';
import type { OnnxEngine } from '../../infer/engines/onnx-engine.js';
import { NEUTRAL_WINDOW_WEIGHT } from '../../infer/windows.js';
import { fileSha256, writeAtomically } from '../../io/files.js';
import type { Run } from '../../run/folder.js';
import { BUNDLE_FILES, BUNDLE_FORMAT, type Manifest, manifestDigest } from '../../run/manifest.js';
import { LEAST_ONNX_RUNTIME, OPSET } from '../onnx/file.js';
import { type CardFacts, modelCard } from './model-card.js';
import { provenanceOf } from './provenance.js';

/** `windowStarts` and `combined` in words. */
const WINDOW_RULE =
  'A longer text is read through windows. Each keeps the first and last token and `room = maxLength - 2` of the `n` ' +
  'between them, after skipping `max(0, min(before - max(0, floor((room - size) / 2)) + min(done, max(0, size - room)), ' +
  'n - room))` of those. Take one for every mention, which has `size` tokens with `before` of the `n` before it, and ' +
  'for every `done` of 0, `room`, `2 * room` and so on below `size`. A whole text is one mention. Score each different ' +
  'window once, and take the softmax of the weighted mean of their logits. A window whose likeliest label is ' +
  `\`neutral\` weighs ${NEUTRAL_WINDOW_WEIGHT}, and any other 1.`;

interface BundleFacts extends Pick<Manifest, 'precision' | 'metrics'> {
  run: Run;
  step: number;
  references: Target[];
  /** How far another machine's reference probabilities may be from these. */
  tolerance: number;
}

/** Adds the tokenizer, the card and the manifest to a folder that holds the graph that `engine` runs. */
export async function completeBundle(
  folder: string,
  engine: OnnxEngine,
  facts: BundleFacts,
): Promise<Manifest> {
  const { run, step, references, tolerance, precision, metrics } = facts;
  const { labels, wholeText, alsoWholeTexts, columns, maxLength } = run.record;
  const scores = await engine.score(references);
  const cases = references.map(({ example: { text, entity, spans }, passage, tokens }, index) => ({
    text,
    entity,
    ...spans[0]!,
    inputIds: passage.ids,
    entityTokens: tokens,
    probabilities: scores[index]!.probabilities.map((probability) => Number(probability.toFixed(5))),
  }));
  const described: CardFacts = {
    format: BUNDLE_FORMAT,
    opset: OPSET,
    leastOnnxRuntime: LEAST_ONNX_RUNTIME,
    precision,
    labels,
    wholeText,
    alsoWholeTexts,
    columns,
    maxLength,
    window: WINDOW_RULE,
    metrics,
    provenance: provenanceOf(run, step, engine.version),
    reference: { tolerance, cases },
  };
  writeAtomically(join(folder, BUNDLE_FILES.tokenizer), run.tokenizer.json);
  writeAtomically(join(folder, BUNDLE_FILES.card), modelCard(described));

  const files: Manifest['files'] = {};
  for (const name of readdirSync(folder).sort()) files[name] = await fileSha256(join(folder, name));
  const { reference, ...head } = described;
  const content = { ...head, files, reference };
  const manifest = { ...content, digest: manifestDigest(content) };
  // A list of numbers goes on one line. No string can hold the line break that this looks for.
  const json = JSON.stringify(manifest, null, 2).replace(/\[\n[-+\de.,\s]+\]/g, (list) =>
    list.replace(/\s/g, ''),
  );
  writeAtomically(join(folder, BUNDLE_FILES.manifest), `${json}\n`);
  return manifest;
}
