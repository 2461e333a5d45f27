// What TF.js's tape lacks, for the terms that users write.
import * as tf from '@tensorflow/tfjs';

const PREDICATES = [
  ...[tf.Equal, tf.NotEqual, tf.Greater, tf.Less, tf.LessEqual],
  ...[tf.LogicalAnd, tf.LogicalOr, tf.LogicalNot, tf.Any, tf.All],
];

const MISSING: tf.GradConfig[] = [
  // Without these, even a mask such as `tf.where(tf.greater(x, 0), a, b)` fails.
  ...PREDICATES.map((kernelName): tf.GradConfig => {
    const names = /Not$|Any|All/.test(kernelName) ? ['x'] : ['a', 'b'];
    const gradFunc: tf.GradConfig['gradFunc'] = (_, saved) =>
      Object.fromEntries(names.map((name, at) => [name, () => tf.zeros(saved[at]!.shape)]));
    return { kernelName, inputsToSave: names, gradFunc };
  }),
  {
    kernelName: tf.TopK,
    inputsToSave: ['x'],
    outputsToSave: [false, true],
    gradFunc(gradients, [x, indices]) {
      const [ofValues] = gradients as tf.Tensor[]; // [..., k]
      const places = (): tf.Tensor => tf.oneHot(indices!, x!.shape.at(-1)!, 1, 0, 'float32'); // [..., k, n]
      return { x: () => tf.sum(tf.mul(tf.expandDims(ofValues!, -1), places()), -2) };
    },
  },
];

/** The registry is the whole process's, so this waits until a term needs it, and replaces nothing. */
export function registerMissingGradients(): void {
  for (const gradient of MISSING) if (!tf.getGradient(gradient.kernelName)) tf.registerGradient(gradient);
}

/** A copy that the tape does not see, as it sees nothing inside a kernel. Ops on it need no gradient of their own. */
export function stopGradient(x: tf.Tensor): tf.Tensor {
  const { state } = tf.engine();
  state.kernelDepth++;
  try {
    return tf.clone(x);
  } finally {
    state.kernelDepth--;
  }
}
