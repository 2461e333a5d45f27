import * as tf from '@tensorflow/tfjs';
import { binding, type Handle, observed } from './aten.js';
import type { Recorder } from './graphs.js';

/** A copy to or from JavaScript, and the ops that wait for a value or give a shape that depends on one. */
const CROSSES_TO_HOST =
  /^(borrow|item|_local_scalar_dense|is_nonzero|equal|allclose|nonzero|masked_select|_?unique\w*|bincount|repeat_interleave)\b/;

/** Runs `work`, and describes each libtorch call with all that a CUDA graph would freeze. */
function traced(work: () => tf.Tensor): { output: tf.Tensor; calls: string[] } {
  const calls: string[] = [];
  // A tensor made by the work is named by its turn. One from outside keeps its handle: it must be the same one.
  const made = new Map<unknown, string>();
  function note(name: string, args: unknown[], results: Handle[]): void {
    if (CROSSES_TO_HOST.test(name))
      throw new Error('a tensor was uploaded or read back inside a captured step');
    const given = JSON.stringify(args, (_, value: unknown) => made.get(value) ?? value);
    const types = results.map((result) => `${binding.scalarType(result)}[${binding.shape(result).join()}]`);
    for (const result of results) made.set(result, `#${made.size}`);
    calls.push(`${name}${given} -> ${types.join(' ')}`);
  }
  const output = observed(note, () => tf.tidy(work));
  return { output, calls };
}

/**
 * Proves on a CPU that a step could be captured. A "replay" runs the work again and fails unless it issues the
 * very calls that were recorded, in which case replaying a real graph would have done the same.
 */
export const rehearsalRecorder: Recorder = {
  record(work) {
    const recorded = traced(work);
    recorded.output.dispose();
    return () => {
      const { output, calls } = traced(work);
      const count = Math.max(calls.length, recorded.calls.length);
      for (let call = 0; call < count; call++) {
        if (calls[call] === recorded.calls[call]) continue;
        throw new Error(
          `call ${call + 1} of the step was recorded as ${recorded.calls[call]} but is now ${calls[call]}`,
        );
      }
      return output;
    };
  },
  clear() {},
};
