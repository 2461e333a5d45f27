import { hash } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { cacheFolder, packageFile } from '../../base/paths.js';
import { VERSION } from '../../base/version.js';
import { attempt } from '../../errors.js';
import { tryProgram } from '../../io/subprocess.js';
import type { Runtime } from '../runtime.js';

/** A capture that hangs must not hang the training that waits for it. */
const TIME_LIMIT = 120_000;

/**
 * Says why a small model's step cannot be captured here, or nothing if it can. It runs in a process of its own,
 * which a failed capture may spoil. Call it before this one starts CUDA: a GPU in exclusive mode serves only one.
 * A success is remembered for this release, libtorch, GPU, driver and precision.
 */
export async function probeCapture(runtime: Runtime): Promise<string | undefined> {
  const key = hash('sha256', JSON.stringify([VERSION, runtime]));
  const marker = join(cacheFolder(), 'capture', key.slice(0, 16));
  if (existsSync(marker)) return undefined;
  const { outcome, tail } = await tryProgram(
    [process.execPath, packageFile('dist/train/capture/probe-main.js'), runtime.device, runtime.precision],
    { timeout: TIME_LIMIT },
  );
  if (outcome !== 'succeeded') return `a trial capture failed. ${tail}`;
  // With a read-only cache, each run makes its own trial.
  attempt(() => {
    mkdirSync(dirname(marker), { recursive: true });
    writeFileSync(marker, '');
  });
  return undefined;
}
