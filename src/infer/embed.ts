import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import type { Backend } from '../backend/backend.js';
import { quoted } from '../base/lists.js';
import { modelInputs, upload } from '../data/batch/batch.js';
import type { Target } from '../data/batch/targets.js';
import { encoderAdvice, isUnreadable } from '../data/text/readability.js';
import { readEncoderTokenizer } from '../data/tokenizer/encoder-tokenizer.js';
import { InputError } from '../errors.js';
import type { Observed } from '../events.js';
import { fileSha256 } from '../io/files.js';
import { architectureSchema, NO_DROPOUT } from '../models/architecture.js';
import { encode, encoderSpecs } from '../models/encoders/encoder.js';
import { weightFiles } from '../models/encoders/files.js';
import { openPretrained } from '../models/encoders/pretrained.js';
import { resolveEncoder } from '../models/hub/hub.js';
import { Weights } from '../models/weights.js';
import { type Points, rowOf } from '../stats/points.js';
import { scoringBatches, standIn } from './batching.js';
import { TOKEN_BUDGET } from './score.js';

export interface EncoderIdentity {
  /** As it was given: a Hugging Face name or a folder. */
  name: string;
  revision?: string;
  /** Of its weight files' own SHA-256s. */
  sha256: string;
}

export interface Embedder {
  identity: EncoderIdentity;
  width: number;
  /** For each text, the mean of its tokens' last states, [CLS] and [SEP] included, scaled to length 1. */
  embed(texts: string[]): Promise<Points>;
  /** Refuses texts of another language than its own: they would all be embedded much alike. */
  requireReadable(texts: string[]): Promise<void>;
  dispose(): void;
}

/** sentence-transformers' limit for all-MiniLM-L6-v2. A longer text loses its end. */
const MOST_TOKENS = 256;
const MOST_UNREADABLE_SHARE = 0.25;

/** A whole-text target, whose mean the model's inputs already lay out. */
function wholeText(allIds: number[], limit: number): Target {
  const ids = allIds.length > limit ? [...allIds.slice(0, limit - 1), allIds.at(-1)!] : allIds;
  return { ...standIn({ ids }), tokens: [...ids.keys()] };
}

export async function openEmbedder(
  backend: Backend,
  name: string,
  options: Observed & { revision?: string } = {},
): Promise<Embedder> {
  const { folder, revision } = await resolveEncoder(name, options);
  const [tokenizer, { architecture: encoder, read }, ...hashes] = await Promise.all([
    readEncoderTokenizer(folder),
    openPretrained(folder),
    ...weightFiles(folder).map((file) => fileSha256(join(folder, file))),
  ]);
  // The head's sizes are never read.
  const architecture = architectureSchema.parse({ encoder, gruSize: 1, labelCount: 1 });
  const weights = new Weights(backend, architecture, read, 'scoring', { specs: encoderSpecs(encoder) });
  weights.pack();
  const { width } = encoder;
  const limit = Math.min(MOST_TOKENS, encoder.positions);

  function meansOf(batch: Target[]): Points {
    const { ops } = backend;
    const means = backend.tidy(() => {
      const inputs = upload(modelInputs(batch));
      const tokens = encode(ops, weights.parameters, architecture, inputs, NO_DROPOUT); // [N, H]
      return ops.weightedSum(inputs.targetWeights, ops.gather(tokens, inputs.targetTokens)); // [E, H]
    });
    const values = means.dataSync<'float32'>();
    means.dispose();
    return { values, width };
  }

  async function embed(texts: string[]): Promise<Points> {
    const tokens = await tokenizer.tokenize(texts);
    const targets = tokens.map(({ ids }) => wholeText(ids, limit));
    const values = new Float32Array(texts.length * width);
    for (const batch of scoringBatches(targets, TOKEN_BUDGET[backend.runtime.device])) {
      const means = meansOf(batch.map((text) => targets[text]!));
      batch.forEach((text, row) => {
        const mean = rowOf(means, row);
        const length = Math.hypot(...mean);
        for (let axis = 0; axis < width; axis++) values[text * width + axis] = mean[axis]! / length;
      });
      await setImmediate();
    }
    return { values, width };
  }

  async function requireReadable(texts: string[]): Promise<void> {
    const tokens = await tokenizer.tokenize(texts);
    const lost = texts.filter((text, at) => isUnreadable(text, tokens[at]!, tokenizer));
    if (lost.length <= MOST_UNREADABLE_SHARE * texts.length) return;
    throw new InputError(
      `${name} cannot read ${Math.round((100 * lost.length) / texts.length)}% of the text, such as ${quoted(lost[0])}. ` +
        `Give ${encoderAdvice(lost)}.`,
    );
  }

  const sha256 = createHash('sha256').update(hashes.join()).digest('hex');
  return {
    identity: { name, revision, sha256 },
    width,
    embed,
    requireReadable,
    dispose: () => weights.dispose(),
  };
}
