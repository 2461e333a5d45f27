// The scheduler against vector clocks: what a call reads must have been made, and must not be freed, before it in time.
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { aten, binding, type Handle, release, retain, scoped } from '../../src/backend/torch/aten.js';
import { aside, overlapped } from '../../src/backend/torch/streams.js';
import { openKernels } from '../support/trainer.js';

await openKernels('cuda', 'fp32');

function fakeStreams() {
  /** For each stream, how many calls of every stream are sure to be over before its next. */
  const clocks = Array.from({ length: 20 }, () => new Array<number>(20).fill(0));
  const state = { current: 0 };
  return {
    state,
    useStream: (stream: number) => void (state.current = stream),
    waitForStream(waiting: number, awaited: number) {
      clocks[waiting] = clocks[waiting].map((calls, stream) => Math.max(calls, clocks[awaited][stream]));
    },
    tick: () => ({ stream: state.current, call: ++clocks[state.current][state.current] }),
    isOver: ({ stream, call }: { stream: number; call: number }, seenFrom = state.current) =>
      clocks[seenFrom][stream] >= call,
  };
}

const anyCall = fc.record({
  isAside: fc.boolean(),
  reads: fc.tuple(fc.nat(), fc.nat()),
  frees: fc.boolean(),
});

test('no call can run before its inputs are made, and no tensor is freed while a side stream may read it', () => {
  const live = binding.liveTensors();
  fc.assert(
    fc.property(fc.array(anyCall, { minLength: 1, maxLength: 40 }), (calls) => {
      const streams = fakeStreams();
      type Moment = ReturnType<typeof streams.tick>;
      const [made, uses] = [new Map<Handle, Moment>(), new Map<Handle, Moment[]>()];
      const tensors = [scoped(() => retain(aten('ones', [1])))];
      const { free } = binding;
      const spy = vi.spyOn(binding, 'free').mockImplementation((handles) => {
        for (const use of handles.flatMap((handle) => uses.get(handle) ?? []))
          expect(streams.isOver(use, 0)).toBe(true);
        free(handles);
      });
      function add(inputs: Handle[]): Handle {
        const sum = aten('add.Tensor', ...inputs);
        for (const input of inputs)
          expect(streams.isOver(made.get(input) ?? { stream: 0, call: 0 })).toBe(true);
        made.set(sum, streams.tick());
        for (const tensor of [...inputs, sum])
          uses.set(tensor, [...(uses.get(tensor) ?? []), made.get(sum)!]);
        return retain(sum);
      }
      overlapped(streams, () => {
        for (const { isAside, reads, frees } of calls) {
          const inputs = reads.map((read) => tensors[read % tensors.length]);
          tensors.push(scoped(() => (isAside ? aside(() => add(inputs)) : add(inputs))));
          if (frees) release(tensors.splice(tensors.indexOf(inputs[0]), 1));
        }
      });
      release(tensors);
      spy.mockRestore();
      expect(streams.state.current).toBe(0);
      expect([...made.values()].every((moment) => streams.isOver(moment, 0))).toBe(true);
    }),
    { seed: 1, numRuns: 200 },
  );
  expect(binding.liveTensors()).toBe(live);
});

test('a job and the calls after it do not wait for each other', () => {
  const streams = fakeStreams();
  scoped(() =>
    overlapped(streams, () => {
      const shared = aten('ones', [1]);
      const job = aside(() => (aten('neg', shared), streams.tick()));
      aten('exp', shared);
      expect(streams.isOver(job)).toBe(false);
    }),
  );
});
