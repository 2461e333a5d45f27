import * as tf from '@tensorflow/tfjs';
import { floats } from '../data/batch/batch.js';
import type { Target } from '../data/batch/targets.js';
import { sum } from '../stats/summary.js';
import { dot } from './dot.js';
import type { LossTerm } from './term.js';

interface CrossEntropyInputs {
  /** [E, C] The entity's share of the mean, negated, at its label or spread by its soft label. */
  labelWeights: tf.Tensor;
}

/** −log p(y), weighted by class; for a soft label q, its mean over y ~ q. */
export const crossEntropy: LossTerm<CrossEntropyInputs> = {
  inputs({ targets, batch, shape }, { labels, classWeights }) {
    const weightsOf = ({ example: { label, softLabel } }: Target): number[] =>
      classWeights.map((weight, index) => weight * (softLabel?.[index] ?? Number(labels[index] === label)));
    const totalWeight = sum(batch.map((target) => sum(weightsOf(target))));
    const labelWeights = floats(shape.entities, labels.length);
    targets.forEach((target, entity) => {
      const shares = weightsOf(target).map((weight) => -weight / totalWeight);
      labelWeights.values.set(shares, entity * labels.length);
    });
    return { labelWeights };
  },
  value: ({ logits }, { labelWeights }) => dot(labelWeights, tf.logSoftmax(logits)),
  weight: () => 1,
  figure: {
    name: 'loss',
    title: 'Cross-entropy',
    caption:
      'Cross-entropy, before calibration. Training values are means over neighbouring steps, with dropout on.',
  },
};
