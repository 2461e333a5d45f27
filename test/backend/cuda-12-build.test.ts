import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { tryProgram } from '../../src/io/subprocess.js';
import { expectBindingsToLoad } from './cuda-build.js';

// scripts/prepare-tests.ts fetches it where CI is set.
const folder = packageFile('.cache/cuda-12/torch');

describe.runIf(existsSync(folder) || (process.env.CI && process.arch === 'x64'))(
  'the fetched PyTorch for CUDA 12',
  { timeout: 600_000 },
  () => {
    test('lets the bindings compile, link and load', () => expectBindingsToLoad(folder, 12));

    test("runs the CPU's and the GPU's kernels, and several ranks", async () => {
      const files = ['test/backend/ops.test.ts', 'test/checks/doctor.test.ts', 'test/train/ranks.test.ts'];
      const { outcome, tail } = await tryProgram(
        [packageFile('node_modules/.bin/vitest'), 'run', '--project', 'torch', ...files],
        { env: { BERT_DCA_TORCH: folder, TEST_DEVICE: 'cpu' } },
      );
      expect(outcome, tail).toBe('succeeded');
    });
  },
);
