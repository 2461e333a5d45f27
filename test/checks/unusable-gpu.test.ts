import { beforeEach, expect, test } from 'vitest';
import { openBackend } from '../../src/backend/open.js';
import type { ProgressEvent } from '../../src/events.js';
import { doctor } from '../../src/index.js';
import { fakeProgram, scratchFolder, setVariables } from '../support/machine.js';

const MISMATCH = 'echo "Failed to initialize NVML: Driver/library version mismatch"; exit 18';
const OLD_DRIVER = 'echo "0, GPU-a, 8.0, 515.65.01, A100"';

function fakeNvidiaSmi(script: string): void {
  const bin = scratchFolder();
  fakeProgram(bin, 'nvidia-smi', script);
  setVariables({ PATH: `${bin}:${process.env.PATH}` });
}

beforeEach(() => setVariables({ CUDA_VISIBLE_DEVICES: undefined }));

test.each([
  [MISMATCH, undefined, /reboot.*version mismatch/],
  [OLD_DRIVER, undefined, /driver 5\d\d or later.*515\.65\.01/],
  ['echo "0, GPU-a, 6.0, 580.65.06, P100"', undefined, /no kernels for the P100/],
  ['echo "0, GPU-a, 9.0, 580.65.06, H100"', '3', /CUDA_VISIBLE_DEVICES="3".*Unset it/],
])('doctor fails with the cause and the fix when nvidia-smi is %s', async (script, visible, cause) => {
  fakeNvidiaSmi(script);
  setVariables({ CUDA_VISIBLE_DEVICES: visible });
  const { passed, runtime, verdict } = await doctor({ backend: 'torch' });
  expect([passed, runtime]).toEqual([false, null]);
  expect(verdict).toMatch(/^Not ready\. This machine's GPU cannot be used.*--device cpu/s);
  expect(verdict).toMatch(cause);
});

// The old driver is first, as a process that has loaded libtorch for the CPU refuses CUDA for that reason.
test.each([OLD_DRIVER, MISMATCH])('other commands take the CPU and say why when it is %s', async (script) => {
  fakeNvidiaSmi(script);
  const events: ProgressEvent[] = [];
  const { runtime } = await openBackend({ backend: 'torch', onEvent: (event) => events.push(event) });
  expect(runtime.device).toBe('cpu');
  expect(events).toContainEqual({
    type: 'notice',
    message: expect.stringMatching(/^Using the CPU.*(version mismatch|515\.65\.01)/),
  });
});

test('doctor passes on such a machine when the CPU is asked for', async () => {
  fakeNvidiaSmi(MISMATCH);
  expect(await doctor({ backend: 'torch', device: 'cpu' })).toMatchObject({
    passed: true,
    gpu: { present: true },
  });
});
