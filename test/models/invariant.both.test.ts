// An entity's probabilities depend on its text and its span alone.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { modelInputs, upload } from '../../src/data/batch/batch.js';
import { toTargets } from '../../src/data/batch/targets.js';
import { datasetFromRows } from '../../src/data/rows/dataset.js';
import { forward } from '../../src/models/bert-dca.js';
import { preprocessorFor } from '../../src/run/reading.js';
import { DEMO_ROWS, toyRows, writeTinyEncoder } from '../support/tiny.js';
import { expectClose, makeTrainer } from '../support/trainer.js';
import { MODEL_VARIANTS } from '../support/variants.js';

const folder = mkdtempSync(join(tmpdir(), 'bert-dca-'));
afterAll(() => rmSync(folder, { recursive: true }));

// The tiny encoder spells the demo texts out, so they are past its limit and get windows.
const rows = [
  ...toyRows(12),
  ...DEMO_ROWS.slice(0, 12),
  { text: 'Best Buy rose', entity: 'Buy', label: 'neutral' },
  { text: 'Best Buy rose', entity: 'Best Buy', label: 'neutral' },
];
const encoder = writeTinyEncoder(folder);

async function scorerFor(variant: Record<string, unknown>) {
  const set = { 'model.gruSize': 8, 'data.maxLength': 40, ...variant };
  const { backend, weights, run, dispose } = await makeTrainer({ data: rows, encoder, set });
  onTestFinished(dispose);
  const preprocessor = await preprocessorFor(run);
  return async (asked: typeof rows) => {
    const targets = await toTargets(datasetFromRows(asked, { labelled: false }).examples, preprocessor);
    return backend.tidy(() => {
      const inputs = upload(modelInputs(targets));
      const { probabilities } = forward(backend.ops, weights.parameters, weights.architecture, inputs);
      return probabilities.arraySync() as number[][];
    });
  };
}

test.each([
  ['the default', {}, 25] as const,
  ...Object.entries(MODEL_VARIANTS).map(([name, variant]) => [name, variant, 5] as const),
])(
  '%s: neither batch mates, their order, nor other entities change a result',
  async (_, variant, numRuns) => {
    const score = await scorerFor(variant);
    const alone: number[][] = [];
    for (const row of rows) alone.push((await score([row]))[0]);
    // Otherwise a model that ignored its input would pass.
    expect(new Set(alone.map(([negative]) => negative.toFixed(6))).size).toBeGreaterThan(rows.length - 3);

    await fc.assert(
      fc.asyncProperty(
        fc.array(fc.nat(rows.length - 1), { minLength: 2, maxLength: 30, size: 'max' }),
        async (picks) => {
          const together = await score(picks.map((pick) => rows[pick]));
          expectClose(
            together.flat(),
            picks.flatMap((pick) => alone[pick]),
            1e-6,
          );
        },
      ),
      { seed: 1, numRuns },
    );
  },
);
