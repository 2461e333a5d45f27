// The process that backend/torch/probe.ts starts.
import { openBackend } from '../../backend/open.js';
import type { Device, Precision } from '../../backend/runtime.js';
import { messageOf } from '../../errors.js';
import { captureSample } from '../sample.js';

const [device, precision] = process.argv.slice(2) as [Device, Precision];
try {
  captureSample(await openBackend({ backend: 'torch', device, precision, capture: 'strict' }));
} catch (error) {
  process.stderr.write(`${messageOf(error)}\n`);
  process.exitCode = 1;
}
