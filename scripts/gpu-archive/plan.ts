import { join } from 'node:path';
import type { Device } from '../../src/backend/runtime.js';
import { DEVICE_TESTS } from './layout.js';
import type { Stage } from './stages.js';

/** For all stages together, leaving some of 8 minutes for starting and clearing up. */
export const TOTAL_SECONDS = 465;
/** On a CPU the benchmark is only a rehearsal. */
const CPU_STEPS = 2;

interface Host {
  device: Device;
  data: string;
  python: string;
  /** A folder for what nobody keeps. */
  scratch: string;
}

/** The stages, with the most wanted first, since the last get only the time that is left. */
export function planStages({ device, data, python, scratch }: Host): Stage[] {
  const [baseEncoder, smallEncoder] = [join(scratch, 'random-bert-base'), join(scratch, 'random-bert-small')];
  const node = process.execPath;
  const tsx = [node, '--import', 'tsx'];
  const bench = (name: string, seconds: number, batchSize: number, against: string[]): Stage => ({
    name,
    seconds,
    command: [
      ...[...tsx, 'bench/compare.ts', '--device', device, '--python', python, '--encoder', baseEncoder],
      ...['--data', data, '--rounds', '1', '--batch-size', String(batchSize), '--against', ...against],
      ...(device === 'cpu' ? ['--steps', String(CPU_STEPS)] : []),
    ],
  });
  return [
    {
      name: 'prepare',
      seconds: 90,
      command: [...tsx, 'scripts/gpu-archive/prepare.ts', device, baseEncoder, smallEncoder],
    },
    {
      name: 'doctor',
      seconds: 60,
      command: [node, 'dist/cli/main.js', 'doctor', '--device', device, '--json'],
    },
    {
      name: 'tests',
      seconds: 120,
      // The verbose reporter names each test as it ends, which a time-out would otherwise lose.
      command: [
        node,
        'node_modules/vitest/vitest.mjs',
        'run',
        '--project',
        'torch',
        '--reporter',
        'verbose',
        ...DEVICE_TESTS,
      ],
      env: { TEST_DEVICE: device, TEST_PYTHON: python, TEST_ENCODER: smallEncoder },
    },
    bench('bench-32', device === 'cuda' ? 120 : 240, 32, ['tuned', 'sharing']),
    ...(device === 'cuda' ? [bench('bench-256', 90, 256, ['tuned'])] : []),
    {
      name: 'ranks',
      seconds: 120,
      command: [
        ...[...tsx, 'bench/exchange.ts', '--device', device, '--python', python],
        // A rank for each GPU. Even a single one starts NCCL and passes its gradients through it.
        ...(device === 'cuda' ? ['--ranks', 'gpu', '--capture', 'strict'] : ['--steps', String(CPU_STEPS)]),
      ],
    },
    ...(device === 'cuda' ? [bench('bench-32-compiled', 240, 32, ['compiled'])] : []),
  ];
}
