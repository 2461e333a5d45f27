// Scores entities with a bundle, using only onnxruntime-node and tokenizers: tsx consumer.ts BUNDLE TEXT ENTITY...
// With bert-dca itself installed, its `predict` does all this in batches.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type * as Runtime from 'onnxruntime-common';
import { Tokenizer } from 'tokenizers';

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

const tensor = (values: number[], ...shape: number[]): Runtime.Tensor =>
  new Tensor('int64', BigInt64Array.from(values, BigInt), [...shape, values.length]);

for (const entity of entities) {
  // The tokenizer's offsets count code points, where JavaScript's count UTF-16 units.
  const start = [...text.slice(0, text.indexOf(entity))].length;
  const end = start + [...entity].length;
  const inner = encoding.getOffsets().slice(1, -1);
  const marks = inner.map(([left, right]) => Number(left! < end && start < right!));
  if (!text.includes(entity) || !marks.includes(1)) throw new Error(`"${entity}" is not in the text`);

  const room = maxLength - 2;
  const margin = Math.max(0, Math.floor((room - marks.filter(Boolean).length) / 2));
  const skip = wholeText ? 0 : Math.max(0, Math.min(marks.indexOf(1) - margin, marks.length - room));
  const ids = [all[0]!, ...all.slice(1, -1).slice(skip, skip + room), all.at(-1)!];
  const ones = ids.map(() => 1);
  const { probabilities } = await session.run({
    input_ids: tensor(ids, 1),
    attention_mask: tensor(ones, 1),
    entity_mask: tensor(wholeText ? ones : [0, ...marks.slice(skip, skip + room), 0], 1, 1),
  });
  console.log(
    JSON.stringify({
      entity,
      ...Object.fromEntries(labels.map((label, index) => [label, probabilities!.data[index]])),
    }),
  );
}
