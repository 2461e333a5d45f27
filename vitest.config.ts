import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { defineConfig } from 'vitest/config';

// Where this is set, the Python references would compile all that they import at every start.
delete process.env.PYTHONDONTWRITEBYTECODE;

const tfjsNode = resolve('.cache/tfjs-node-gpu');
const shared = { testTimeout: 120_000, hookTimeout: 120_000 };

// Each test file has a process of its own, which matters: libtorch and libtensorflow cannot share one.
export default defineConfig({
  test: {
    // Both libraries use every core, and their threads spin while they wait.
    maxWorkers: 1,
    projects: [
      {
        test: {
          ...shared,
          name: 'torch',
          include: ['test/**/*.test.ts'],
          env: { TEST_BACKEND: 'torch' },
        },
      },
      ...(existsSync(tfjsNode) || process.env.CI
        ? [
            {
              test: {
                ...shared,
                name: 'tensorflow',
                include: ['test/**/*.both.test.ts'],
                env: { TEST_BACKEND: 'tensorflow', BERT_DCA_TFJS_NODE: tfjsNode },
              },
            },
          ]
        : []),
    ],
  },
});
