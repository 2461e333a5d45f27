import { join } from 'node:path';
import type { Device } from '../../src/backend/runtime.js';
import { DEVICE_TESTS } from './layout.js';
import type { Stage } from './stages.js';

/** For all stages together, leaving some of 10 minutes for starting and clearing up. */
export const TOTAL_SECONDS = 570;
/** On a CPU the benchmarks are only a rehearsal. */
const CPU_STEPS = '2';

interface Host {
  device: Device;
  data: string;
  python: string;
  /** The folder of a pretrained encoder for the short training. Without one, it starts from random weights. */
  encoder?: string;
  /** A folder for what nobody keeps. */
  scratch: string;
}

/** The stages, with the most wanted first, since the last get only the time that is left. */
export function planStages({ device, data, python, encoder, scratch }: Host): Stage[] {
  const [baseEncoder, smallEncoder] = [join(scratch, 'random-bert-base'), join(scratch, 'random-bert-small')];
  const trained = join(scratch, 'trained');
  const onGpu = device === 'cuda';
  const node = process.execPath;
  const tsx = [node, '--import', 'tsx'];
  const bertDca = (...args: string[]): string[] => [
    node,
    'dist/cli/main.js',
    ...args,
    '--device',
    device,
    '--json',
  ];
  const script = (name: string, ...args: string[]): string[] => [
    ...tsx,
    `bench/${name}.ts`,
    '--device',
    device,
    ...args,
  ];
  const workload = (batchSize: number): string[] => [
    '--data',
    data,
    '--encoder',
    baseEncoder,
    '--batch-size',
    `${batchSize}`,
  ];

  const kernels = (batchSize: number, adapters: number): Stage => ({
    name: `kernels-${batchSize}${adapters ? '-adapters' : ''}`,
    log: 'kernels',
    seconds: 60,
    command: script('kernels', ...workload(batchSize), '--adapters', `${adapters}`),
  });
  const bench = (name: string, batchSize: number, against: string[]): Stage => ({
    name,
    log: 'bench',
    seconds: 240,
    command: script(
      'compare',
      ...[...workload(batchSize), '--python', python, '--rounds', '1', '--against', ...against],
      ...(onGpu ? [] : ['--steps', CPU_STEPS]),
    ),
  });
  const eager = ['tuned', 'sharing', 'adapters', ...(onGpu ? ['uncaptured', 'uncaptured-adapters'] : [])];

  return [
    {
      name: 'prepare',
      log: 'checks',
      seconds: 90,
      command: [...tsx, 'scripts/gpu-archive/prepare.ts', device, baseEncoder, smallEncoder],
    },
    { name: 'doctor', log: 'checks', seconds: 60, command: bertDca('doctor') },
    {
      name: 'tests',
      seconds: 120,
      // The verbose reporter names each test as it ends, which a time-out would otherwise lose.
      command: [
        ...[node, 'node_modules/vitest/vitest.mjs', 'run', '--project', 'torch', '--reporter', 'verbose'],
        ...(onGpu ? ['--maxWorkers', `${DEVICE_TESTS.length}`] : []),
        ...DEVICE_TESTS,
      ],
      env: { TEST_DEVICE: device, TEST_PYTHON: python, TEST_ENCODER: smallEncoder },
    },
    bench('bench-32', 32, eager),
    kernels(32, 0),
    kernels(32, 16),
    {
      name: 'training',
      seconds: 60,
      command: bertDca(
        ...[
          'train',
          '--data',
          data,
          '--encoder',
          encoder ?? (onGpu ? baseEncoder : smallEncoder),
          '--out',
          trained,
        ],
        ...['--set', 'train.epochs=3', '--set', 'train.report=false'],
      ),
    },
    ...(onGpu
      ? [
          bench('bench-256', 256, eager),
          bench('compiled-32', 32, ['compiled', 'graphed', 'graphed-adapters']),
          kernels(256, 0),
        ]
      : []),
    {
      name: 'ranks',
      seconds: 120,
      // A rank for each GPU. Even a single one starts NCCL and passes its gradients through it.
      command: script(
        'exchange',
        '--python',
        python,
        ...(onGpu ? ['--ranks', 'gpu', '--capture', 'strict'] : ['--steps', CPU_STEPS]),
      ),
    },
    {
      name: 'scoring',
      seconds: 120,
      command: script('scoring', '--run', trained, '--data', data, '--python', python, '--only', 'run'),
    },
    ...(onGpu ? [bench('compiled-256', 256, ['graphed'])] : []),
  ];
}
