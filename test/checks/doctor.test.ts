import * as tf from '@tensorflow/tfjs';
import { expect, test } from 'vitest';
import { probeCapture } from '../../src/backend/torch/probe.js';
import { deviceChecks } from '../../src/checks/doctor/checks.js';
import { doctor } from '../../src/index.js';
import { scratchFolder, setVariables } from '../support/machine.js';
import { openKernels } from '../support/trainer.js';

test('a sound CPU passes every check', async () => {
  const { passed, verdict, checks } = await doctor({ backend: 'torch', device: 'cpu', precision: 'bf16' });
  expect(checks.map(({ name }) => name)).toEqual(
    expect.arrayContaining(['attention', 'biGru', 'dropout', '3 training steps in bf16']),
  );
  expect([passed, verdict]).toEqual([true, 'Ready to train on cpu in bf16.']);
});

test.each(['fp32', 'bf16', 'fp16'] as const)(
  "a GPU's checks pass when rehearsed in %s",
  async (precision) => {
    const checks = deviceChecks(await openKernels('cuda', precision));
    expect(checks.get(`attention at full size in ${precision}`)!()).toMatch(/^differs/);
    expect(checks.get(`biGru at full size in ${precision}`)!()).toMatch(/^differs/);
    expect(checks.get('dropout in attention')!()).toMatch(/agrees to (1\.0|0\.9)/);
    expect(checks.get('CUDA graphs')!()).toMatch(/matches/);
  },
);

test('a missing GPU fails, with the fix', async () => {
  setVariables({ CUDA_VISIBLE_DEVICES: '' });
  expect(await doctor({ device: 'cuda' })).toMatchObject({
    passed: false,
    runtime: null,
    verdict: expect.stringMatching(/^Not ready.*(Install driver|Unset it)/),
  });
});

test.each([1.01, NaN])('an op whose result is %f times the truth is caught', async (factor) => {
  const backend = await openKernels('cpu', 'fp32');
  const checks = deviceChecks({
    ...backend,
    ops: {
      ...backend.ops,
      linear: (x, layer, activation) =>
        tf.mul(backend.ops.linear(x, layer, activation), activation ? factor : 1),
    },
  });
  expect(checks.get('gelu')).toThrow(/differs from the CPU/);
  expect(checks.get('linear')!()).toMatch(/differs from the CPU by \de(-[6-9]|\+0)/);
});

test('the trial capture passes in a process of its own, or says why not', async () => {
  const { runtime } = await openKernels('cpu', 'fp32');
  // A success is remembered, so this one is of a runtime that no other test has.
  expect(await probeCapture({ ...runtime, detail: scratchFolder() })).toBeUndefined();
  setVariables({ CUDA_VISIBLE_DEVICES: '' });
  expect(await probeCapture({ ...runtime, device: 'cuda' })).toMatch(/trial capture failed.*usable GPU/);
});
