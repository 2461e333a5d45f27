import { cpus } from 'node:os';
import * as tf from '@tensorflow/tfjs';
import type { Backend } from '../../backend/backend.js';
import { findGpu } from '../../backend/gpu.js';
import { openBackend } from '../../backend/open.js';
import type { Runtime, RuntimeOptions } from '../../backend/runtime.js';
import { VERSION } from '../../base/version.js';
import { messageOf, SetupError } from '../../errors.js';
import type { Observed } from '../../events.js';
import { deviceChecks } from './checks.js';

export interface CheckResult {
  name: string;
  passed: boolean;
  /** What was measured, or what is wrong and its fix. */
  detail: string;
}

export interface Diagnosis {
  passed: boolean;
  verdict: string;
  versions: { bertDca: string; node: string; tfjs: string };
  cpu: string;
  gpu: Awaited<ReturnType<typeof findGpu>>;
  /** Null when no backend starts. */
  runtime: Runtime | null;
  checks: CheckResult[];
}

function verdictOn(runtime: Runtime | null, checks: CheckResult[]): string {
  const failed = checks.filter(({ passed }) => !passed).map(({ name }) => name);
  if (!runtime) return `Not ready. ${checks[0]!.detail}`;
  if (failed.length === 0) return `Ready to train on ${runtime.device} in ${runtime.precision}.`;
  if (failed.join() === 'CUDA graphs') return 'Training works, but without CUDA graphs, which is slower.';
  return (
    `Do not train on this set-up: ${failed.join(', ')} failed. ` +
    'Try --precision fp32, a newer driver, or another PyTorch through BERT_DCA_TORCH.'
  );
}

/** Under `auto`, training would go on without a GPU that it cannot use. For a check, that is a failure. */
async function openForChecks(gpu: Diagnosis['gpu'], options: RuntimeOptions & Observed): Promise<Backend> {
  const { device = 'auto' } = options;
  const asForTraining = { ...options, capture: 'auto' } as const;
  if (device !== 'auto' || ('missing' in gpu && !gpu.present)) return openBackend(asForTraining);
  const unusable = (cause: string): SetupError => {
    const otherwise = cause.includes('--device cpu') ? '' : '\nTo check the CPU instead, pass --device cpu.';
    return new SetupError(`This machine's GPU cannot be used. ${cause}${otherwise}`);
  };
  if ('missing' in gpu) throw unusable(gpu.missing);
  return openBackend({ ...asForTraining, device: 'cuda' }).catch((error: unknown) => {
    throw error instanceof SetupError ? unusable(error.message) : error;
  });
}

/** Says what this machine has, and checks the device's arithmetic against plain JavaScript on the CPU. */
export async function doctor(options: RuntimeOptions & Observed = {}): Promise<Diagnosis> {
  const checks: CheckResult[] = [];
  const gpu = await findGpu();
  const backend = await openForChecks(gpu, options).catch((error: unknown) => {
    if (!(error instanceof SetupError)) throw error;
    checks.push({ name: 'set-up', passed: false, detail: error.message });
  });
  for (const [name, check] of backend ? deviceChecks(backend) : []) {
    try {
      checks.push({ name, passed: true, detail: check() });
    } catch (error) {
      checks.push({ name, passed: false, detail: messageOf(error) });
    }
  }
  const runtime = backend?.runtime ?? null;
  return {
    passed: checks.every(({ passed }) => passed),
    verdict: verdictOn(runtime, checks),
    versions: { bertDca: VERSION, node: process.versions.node, tfjs: tf.version.tfjs },
    cpu: `${cpus()[0]?.model}, ${cpus().length} cores`,
    gpu,
    runtime,
    checks,
  };
}
