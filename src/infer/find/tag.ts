import { setImmediate } from 'node:timers/promises';
import * as tf from '@tensorflow/tfjs';
import { modelInputs, upload } from '../../data/batch/batch.js';
import type { Passage } from '../../data/batch/targets.js';
import { NO_DROPOUT } from '../../models/architecture.js';
import { tagTokens } from '../../models/bert-dca.js';
import { encode } from '../../models/encoders/encoder.js';
import { TAG_COUNT } from '../../models/tags.js';
import type { Weights } from '../../models/weights.js';
import { scoringBatches, standIn } from '../batching.js';
import type { Tagged } from '../engines/engine.js';
import { TOKEN_BUDGET } from '../score.js';

/** `Engine.tag` for a run. */
export async function tagPassages(
  { backend, parameters, architecture }: Weights,
  passages: Pick<Passage, 'ids'>[],
  signal?: AbortSignal,
): Promise<Tagged[]> {
  const { ops, runtime } = backend;
  const { width } = architecture.encoder;
  const targets = passages.map(standIn);
  const tagged = new Array<Tagged>(targets.length);
  for (const batch of scoringBatches(targets, TOKEN_BUDGET[runtime.device])) {
    signal?.throwIfAborted();
    const inputs = modelInputs(batch.map((index) => targets[index]!));
    const outputs = backend.tidy(() => {
      const tokens = encode(ops, parameters, architecture, upload(inputs), NO_DROPOUT);
      // A GPU computes the states again in less time than it takes to read them.
      return [tagTokens(ops, parameters, tokens), ...(runtime.device === 'cpu' ? [tokens] : [])];
    });
    const [tags, states] = outputs.map((output) => output.dataSync<'float32'>());
    tf.dispose(outputs);
    let end = 0;
    for (const index of batch) {
      const start = end;
      end += passages[index]!.ids.length;
      tagged[index] = {
        tags: tags!.subarray(start * TAG_COUNT, end * TAG_COUNT),
        states: states?.subarray(start * width, end * width),
      };
    }
    await setImmediate();
  }
  return tagged;
}
