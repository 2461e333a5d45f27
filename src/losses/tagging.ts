import type * as tf from '@tensorflow/tfjs';
import { groupBy } from '../base/group-by.js';
import { floats } from '../data/batch/batch.js';
import { TAG_COUNT, UNKNOWN_TAG } from '../models/tags.js';
import { dot } from './dot.js';
import type { LossTerm } from './term.js';

interface TaggingInputs {
  /** [N, 5] The token's share of the loss, negated, at its tag, and 0 elsewhere. */
  tagWeights: tf.Tensor;
}

/** −Σ log p(tag) over the tokens whose tags are known, for each entity of the batch */
export const taggingLoss: LossTerm<TaggingInputs> = {
  inputs({ targets, batch, shape }) {
    const tagWeights = floats(shape.tokens, TAG_COUNT);
    const inBatch = groupBy(batch, ({ passage }) => passage);
    let start = 0;
    for (const [passage, inPass] of groupBy(targets, (target) => target.passage)) {
      // A text whose entities fall in several passes still counts once.
      const weight = -inPass.length / inBatch.get(passage)!.length / batch.length;
      passage.tags?.forEach((tag, token) => {
        if (tag !== UNKNOWN_TAG) tagWeights.values[(start + token) * TAG_COUNT + tag] = weight;
      });
      start += passage.ids.length;
    }
    return { tagWeights };
  },
  value: ({ tags }, { tagWeights }) => tags && dot(tagWeights, tags),
  weight: ({ tagging }) => tagging,
  figure: {
    name: 'tagging-loss',
    title: 'Tagging loss',
    caption: 'The tagging loss, before it is weighted. It falls as the model learns to find the entities.',
  },
};
