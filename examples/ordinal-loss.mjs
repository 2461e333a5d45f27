// Cross-entropy counts every mistake alike. This term adds the expected distance from the true label, so that calling
// good news bad costs more than calling it neutral.
//
//   bert-dca train --data train.jsonl --loss ordinal-loss.mjs --set loss.terms.ordinal.power=1
const SCALE = { negative: -1, neutral: 0, positive: 1 };

/** @type {import('bert-dca').OwnLoss} */
export default {
  name: 'ordinal',
  settings: { weight: 0.5, power: 2 },

  // [C, C] What it costs to answer one label for another.
  constants: (labels, { power }) => ({
    costs: labels.map((truth) => labels.map((answer) => Math.abs(SCALE[truth] - SCALE[answer]) ** power)),
  }),

  value({ tf, probabilities, labels, constants }) {
    const costs = tf.matMul(labels, constants.costs); // [E, C]
    return tf.sum(tf.mul(probabilities, costs), 1); // [E]
  },
};
