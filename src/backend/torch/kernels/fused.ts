import * as tf from '@tensorflow/tfjs';
import { aten, autograd, type Handle, release, retain, scoped } from '../aten.js';
import { handleOf, type TorchStorage } from '../storage.js';

/** One run of a fused op. */
interface Computed {
  output: Handle;
  /** What `backward` reads. It is held only while a tape records, and freed once the backward pass is by. */
  saved: Handle[];
  /** A function for each input, so that the tape computes only the gradients that it needs. */
  backward(outputGradient: Handle): (() => Handle)[];
}

type Compute = (inputs: Handle[], recording: boolean) => Computed;

/** Travels in the kernel's attributes, which the tape hands back to the gradient. */
interface Call {
  compute: Compute;
  recording: boolean;
  computed?: Computed;
}

const KERNEL = 'BertDcaFused';
/** What the recorded ops hold, by op. */
const held = new Map<Computed, Handle[]>();
let differentiated: Computed | undefined;

function letGo(computed: Computed | undefined): void {
  if (!computed) return;
  release(held.get(computed) ?? []);
  held.delete(computed);
}

/** Frees what the backward pass never reached, or left behind by throwing. */
export function releaseSaved(): void {
  for (const computed of held.keys()) letGo(computed);
  differentiated = undefined;
}

export function registerFusedKernel(backendName: string, storage: TorchStorage): void {
  tf.registerKernel({
    kernelName: KERNEL,
    backendName,
    kernelFunc: ({ inputs, attrs }) =>
      scoped(() => {
        const call = attrs as unknown as Call;
        const handles = Object.values(inputs).map((input) => handleOf(input!));
        call.computed = call.compute(handles, call.recording);
        if (call.recording) held.set(call.computed, call.computed.saved.map(retain));
        return storage.adopt(call.computed.output, 'float32');
      }),
  });
}

tf.registerGradient({
  kernelName: KERNEL,
  gradFunc(outputGradient, _saved, attrs) {
    const computed = (attrs as unknown as Call).computed!;
    const storage = tf.backend() as TorchStorage;
    // The tape visits an op once, so the one before is finished, and its memory can serve this one.
    letGo(differentiated);
    differentiated = computed;
    const gradients = scoped((temporaries) => {
      const made = computed.backward(handleOf(outputGradient as tf.Tensor));
      held.get(computed)!.push(...temporaries.map(retain));
      return made;
    });

    const asTensor = (gradient: () => Handle) => (): tf.Tensor => scoped(() => storage.toTensor(gradient()));
    return { ...gradients.map(asTensor) } as unknown as tf.NamedTensorMap & Record<string, () => tf.Tensor>;
  },
});

/** Runs libtorch calls as one op on TF.js's tape. */
export function fused(inputs: tf.Tensor[], compute: Compute): tf.Tensor {
  const call: Call = { compute, recording: tf.engine().isTapeOn() };
  return tf
    .engine()
    .runKernel(KERNEL, { ...inputs } as unknown as tf.NamedTensorMap, call as unknown as tf.NamedAttrMap);
}

/** A fused op whose gradient is libtorch's own, so no backward kernel is chosen by hand for each device. */
export function fusedByAutograd(
  inputs: tf.Tensor[],
  forward: (inputs: Handle[], recording: boolean) => Handle,
): tf.Tensor {
  return fused(inputs, (handles, recording) => {
    if (!recording) return { output: forward(handles, false), saved: [], backward: () => [] };
    const leaves = handles.map((input) => aten('requires_grad_', aten('detach', input)));
    const output = forward(leaves, true);
    return {
      output: aten('detach', output),
      saved: [output, ...leaves],
      backward: (outputGradient) =>
        autograd(output, leaves, outputGradient).map((gradient) => () => gradient),
    };
  });
}
