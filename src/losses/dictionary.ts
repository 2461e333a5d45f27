import * as tf from '@tensorflow/tfjs';
import { groupBy } from '../base/group-by.js';
import { floats, type HostTensor } from '../data/batch/batch.js';
import { wantedAttention } from '../data/batch/loss-targets.js';
import type { LossPass, LossTerm } from './term.js';

interface DictionaryInputs {
  /** [E, T] v */
  wanted: tf.Tensor;
  /** [E, 1] The entity's share of the mean. */
  dictionaryWeights: tf.Tensor;
  /** [1, E, E] If v is to fit the mean attention of a text's entities: the weights of that mean. */
  averaging?: tf.Tensor;
}

function averagingOf({ targets, shape: { entities } }: LossPass): HostTensor {
  const averaging = floats(1, entities, entities);
  // By `ids`, which the entities of a text share even if each has a pass of its own.
  for (const mates of groupBy(targets.keys(), (entity) => targets[entity]!.passage.ids).values()) {
    for (const row of mates)
      for (const mate of mates) averaging.values[row * entities + mate] = 1 / mates.length;
  }
  return averaging;
}

/** Σ (α − v)², weighted by λ */
export const dictionaryLoss: LossTerm<DictionaryInputs> = {
  inputs(pass, settings) {
    const { entities, textLength } = pass.shape;
    const [wanted, dictionaryWeights] = [floats(entities, textLength), floats(entities, 1)];
    pass.targets.forEach((target, entity) => {
      const row = wantedAttention(target, settings.target);
      if (!row) return;
      wanted.values.set(row, entity * textLength);
      dictionaryWeights.values[entity] = 1 / pass.batch.length;
    });
    return {
      wanted,
      dictionaryWeights,
      ...(settings.target === 'averaged' && { averaging: averagingOf(pass) }),
    };
  },
  value({ attention }, { wanted, dictionaryWeights, averaging }) {
    if (!attention) return undefined;
    const fitted = averaging
      ? tf.reshape(tf.matMul(averaging, tf.reshape(attention, [1, ...attention.shape])), attention.shape)
      : attention;
    return tf.sum(tf.mul(tf.square(tf.sub(fitted, wanted)), dictionaryWeights));
  },
  weight: ({ lambda }) => lambda,
  figure: {
    name: 'dictionary-loss',
    title: 'Dictionary loss',
    caption:
      'The dictionary loss, before it is multiplied by λ. It falls as attention moves to dictionary words.',
  },
};
