// Scores entities with a bundle, using only onnxruntime-node and tokenizers: tsx consumer.ts BUNDLE TEXT ENTITY...
// With bert-dca itself installed, its `predict` does all this in batches.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type * as Runtime from 'onnxruntime-common';
import { Tokenizer } from 'tokenizers';

process.env.ORT_DISABLE_TELEMETRY ??= '1';
const { InferenceSession, Tensor } = createRequire(import.meta.url)('onnxruntime-node') as typeof Runtime;
const [bundle, text, ...entities] = process.argv.slice(2) as [string, string, ...string[]];
const { labels, maxLength, wholeText } = JSON.parse(readFileSync(join(bundle, 'manifest.json'), 'utf8')) as {
  labels: string[];
  maxLength: number;
  wholeText: boolean;
};
const session = await InferenceSession.create(join(bundle, 'model.onnx'));
const encoding = await Tokenizer.fromFile(join(bundle, 'tokenizer.json')).encode(text);
const all = encoding.getIds();
const offsets = encoding.getOffsets().slice(1, -1);

const tensor = (values: number[], ...shape: number[]): Runtime.Tensor =>
  new Tensor('int64', BigInt64Array.from(values, BigInt), [...shape, values.length]);

// Anywhere but inside "Fordham" or "AT&T". Thai and East Asian scripts have no word boundaries.
const LETTER = String.raw`(?:(?![\u0e00-\u0e7f\u3005-\ud7ff])[\p{L}\p{N}])`;
const EDGE = `(?!(?<=${LETTER})&?${LETTER}|(?<=${LETTER}&)${LETTER})`;

for (const entity of entities) {
  // Every mention counts, as in training.
  const name = new RegExp(EDGE + entity.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&') + EDGE, 'gu');
  const mentions = [...text.matchAll(name)].map(({ index }) => {
    // The tokenizer's offsets count code points, where JavaScript's count UTF-16 units.
    const start = [...text.slice(0, index)].length;
    const end = start + [...entity].length;
    return offsets.map(([left, right]) => left! < end && start < right!);
  });
  if (!mentions.some((mention) => mention.includes(true))) throw new Error(`"${entity}" is not in the text`);
  if (wholeText)
    mentions.splice(
      0,
      Infinity,
      offsets.map(() => true),
    );
  const marks = offsets.map((_, token) => Number(mentions.some((mention) => mention[token])));

  // A long text has a window on each mention, or several on one that is too long itself.
  const room = maxLength - 2;
  const skips = new Set<number>();
  for (const mention of mentions) {
    const size = mention.filter(Boolean).length;
    const start = mention.indexOf(true) - Math.max(0, Math.floor((room - size) / 2));
    for (let done = 0; done < size; done += room)
      skips.add(Math.max(0, Math.min(start + Math.min(done, Math.max(0, size - room)), marks.length - room)));
  }

  const sums = labels.map(() => 0);
  let weights = 0;
  for (const skip of skips) {
    const ids = [all[0]!, ...all.slice(1, -1).slice(skip, skip + room), all.at(-1)!];
    const ones = ids.map(() => 1);
    const outputs = await session.run({
      input_ids: tensor(ids, 1),
      attention_mask: tensor(ones, 1),
      entity_mask: tensor(wholeText ? ones : [0, ...marks.slice(skip, skip + room), 0], 1, 1),
    });
    const logits = outputs.logits!.data as Float32Array;
    // A window with no news counts for less.
    const weight = labels[logits.indexOf(Math.max(...logits))] === 'neutral' ? 0.1 : 1;
    logits.forEach((logit, label) => (sums[label]! += weight * logit));
    weights += weight;
  }
  const powers = sums.map((sum) => Math.exp((sum - Math.max(...sums)) / weights));
  const total = powers.reduce((sum, power) => sum + power);
  console.log(
    JSON.stringify({
      entity,
      ...Object.fromEntries(labels.map((label, index) => [label, powers[index]! / total])),
    }),
  );
}
