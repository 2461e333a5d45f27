import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Runtime } from '../backend/runtime.js';
import { cacheFolder, packageFile } from '../paths.js';
import { tryProgram } from '../subprocess.js';
import { VERSION } from '../version.js';

/** A capture that hangs must not hang the training that waits for it. */
const TIME_LIMIT = 120_000;

/**
 * Throws unless a small model's step can be captured here. It runs in a process of its own, which a failed
 * capture may spoil. A success is remembered for this release, libtorch, GPU, driver and precision.
 */
export async function probeCapture(runtime: Runtime, { afresh = false } = {}): Promise<void> {
  const key = createHash('sha256')
    .update(JSON.stringify([VERSION, runtime]))
    .digest('hex');
  const marker = join(cacheFolder(), 'capture', key.slice(0, 16));
  if (existsSync(marker) && !afresh) return;
  const { outcome, tail } = await tryProgram(
    [process.execPath, packageFile('dist/train/probe-main.js'), runtime.device, runtime.precision],
    { timeout: TIME_LIMIT },
  );
  if (outcome !== 'succeeded') throw new Error(`a trial capture failed. ${tail}`);
  try {
    mkdirSync(dirname(marker), { recursive: true });
    writeFileSync(marker, '');
  } catch {
    // With a read-only cache, each run makes its own trial.
  }
}
