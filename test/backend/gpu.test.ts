import { expect, test, vi } from 'vitest';
import { findGpu, type Gpu, keepOnly } from '../../src/backend/gpu.js';
import { hasNvidiaCard } from '../../src/backend/pci.js';
import { fakeProgram, scratchFolder, setVariables, writeFiles } from '../support/machine.js';

vi.mock('../../src/backend/pci.js', { spy: true });

const TWO_GPUS = `echo '0, GPU-aaaa-1111, 9.0, 580.65.06, NVIDIA H100 80GB HBM3'
echo '1, GPU-bbbb-2222, 8.6, 580.65.06, NVIDIA A10'`;
const H100 = {
  name: 'NVIDIA H100 80GB HBM3',
  computeCapability: 9,
  driver: '580.65.06',
  id: 'GPU-aaaa-1111',
};
const A10 = { name: 'NVIDIA A10', computeCapability: 8.6, driver: '580.65.06', id: 'GPU-bbbb-2222' };

function findWith(nvidiaSmi?: string, visible?: string): ReturnType<typeof findGpu> {
  const bin = scratchFolder();
  if (nvidiaSmi) fakeProgram(bin, 'nvidia-smi', nvidiaSmi);
  setVariables({ PATH: bin, CUDA_VISIBLE_DEVICES: visible });
  return findGpu();
}

test.each([
  [undefined, H100],
  ['1,0', A10],
  ['GPU-bbbb', A10],
  ['MIG-cccc', { ...H100, id: 'MIG-cccc' }],
])('CUDA_VISIBLE_DEVICES=%s picks the first visible GPU', async (visible, gpu) => {
  expect(await findWith(TWO_GPUS, visible)).toEqual(gpu);
});

test.each([
  [undefined, '1', A10],
  ['1,0', '1', H100],
  ['0', '1', H100],
  [undefined, '2', H100],
])(
  'with CUDA_VISIBLE_DEVICES=%s, local rank %s takes its turn and keeps only that GPU',
  async (visible, local, gpu) => {
    setVariables({ RANK: '3', WORLD_SIZE: '4', LOCAL_RANK: local });
    const found = await findWith(TWO_GPUS, visible);
    expect(found).toEqual(gpu);
    keepOnly(found as Gpu);
    expect(process.env.CUDA_VISIBLE_DEVICES).toBe(gpu.id);
    expect(await findGpu()).toEqual(gpu);
  },
);

test('tasks of srun that each train alone take a GPU each', async () => {
  setVariables({ RANK: '0', WORLD_SIZE: '1', SLURM_LOCALID: '1' });
  keepOnly((await findWith(TWO_GPUS)) as Gpu);
  expect(process.env.CUDA_VISIBLE_DEVICES).toBe(A10.id);
});

test('a lone process hides no GPU', async () => {
  keepOnly((await findWith(TWO_GPUS, '1,0')) as Gpu);
  expect(process.env.CUDA_VISIBLE_DEVICES).toBe('1,0');
});

test.each(['', '-1', '2,0'])('CUDA_VISIBLE_DEVICES="%s" hides them all', async (visible) => {
  expect(await findWith(TWO_GPUS, visible)).toEqual({
    missing: expect.stringMatching(/CUDA_VISIBLE_DEVICES.*0, 1/),
    present: true,
  });
});

test.each([
  [undefined, /No NVIDIA driver.*Install driver 525/, false],
  ['echo "Driver/library version mismatch"; exit 18', /driver does not answer.*version mismatch/, true],
  [`echo "It couldn't communicate with the NVIDIA driver"; exit 9`, /driver does not answer/, false],
  ['echo "No devices were found"; exit 6', /finds no GPU/, false],
])(
  'says what is missing when nvidia-smi is %s, and whether there is a GPU',
  async (nvidiaSmi, message, present) => {
    const missing = expect.stringMatching(message);
    vi.mocked(hasNvidiaCard).mockReturnValue(false);
    expect(await findWith(nvidiaSmi)).toEqual({ missing, present });
    vi.mocked(hasNvidiaCard).mockReturnValue(true);
    expect(await findWith(nvidiaSmi)).toEqual({ missing, present: true });
  },
);

test.each([
  ['0x10de', '0x030200', true],
  ['0x10de', '0x030000', true],
  ['0x10de', '0x060400', false],
  ['0x1002', '0x030000', false],
])('a PCI device of vendor %s and class %s is an NVIDIA GPU: %s', (vendor, kind, expected) => {
  vi.mocked(hasNvidiaCard).mockReset();
  const devices = scratchFolder();
  writeFiles(devices, { 'a/vendor': `${vendor}\n`, 'a/class': `${kind}\n` });
  expect(hasNvidiaCard(devices)).toBe(expected);
  expect(hasNvidiaCard(`${devices}/absent`)).toBe(false);
});
