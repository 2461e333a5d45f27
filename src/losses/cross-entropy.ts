import * as tf from '@tensorflow/tfjs';
import { floats } from '../data/batch/batch.js';
import type { Target } from '../data/batch/targets.js';
import type { LossTerm } from './term.js';

interface CrossEntropyInputs {
  /** [E, C] The entity's share of the mean, negated, at its label, and 0 elsewhere. */
  labelWeights: tf.Tensor;
}

/** −log p(y), weighted by class */
export const crossEntropy: LossTerm<CrossEntropyInputs> = {
  inputs({ targets, batch, shape }, { labels, classWeights }) {
    const labelOf = ({ example }: Target): number => labels.indexOf(example.label!);
    const totalWeight = batch.reduce((sum, target) => sum + classWeights[labelOf(target)]!, 0);
    const labelWeights = floats(shape.entities, labels.length);
    targets.map(labelOf).forEach((label, entity) => {
      labelWeights.values[entity * labels.length + label] = -classWeights[label]! / totalWeight;
    });
    return { labelWeights };
  },
  value: ({ logits }, { labelWeights }) => tf.sum(tf.mul(tf.logSoftmax(logits), labelWeights)),
  weight: () => 1,
  figure: {
    name: 'loss',
    title: 'Cross-entropy',
    caption:
      'Cross-entropy, before calibration. Training values are means over neighbouring steps, with dropout on.',
  },
};
