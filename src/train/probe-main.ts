// The process that probe.ts starts.
import { openBackend } from '../backend/open.js';
import type { Device, Precision } from '../backend/runtime.js';
import { messageOf } from '../errors.js';
import { Batches } from './batches.js';
import { sampleLearner, sampleTargets } from './sample.js';
import { Stepper } from './stepper.js';

const [device, precision] = process.argv.slice(2) as [Device, Precision];
try {
  const backend = await openBackend({ backend: 'torch', device, precision, capture: 'strict' });
  const learner = sampleLearner(backend, { runtime: { capture: 'strict' } });
  await new Stepper(learner, {}).capture(new Batches(sampleTargets(), 6, 0), 2);
} catch (error) {
  process.stderr.write(`${messageOf(error)}\n`);
  process.exitCode = 1;
}
