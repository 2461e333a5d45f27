// An entity's probabilities depend on its text and its span alone.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, expect, test } from 'vitest';
import { modelInputs, upload } from '../../src/data/batch.js';
import { datasetFromRows } from '../../src/data/dataset.js';
import { type Target, toTargets } from '../../src/data/targets.js';
import { forward } from '../../src/models/bert-dca.js';
import { preprocessorFor } from '../../src/run/reading.js';
import { expectClose, makeLearner } from '../support/learner.js';
import { DEMO_ROWS, toyRows, writeTinyEncoder } from '../support/tiny.js';

const folder = mkdtempSync(join(tmpdir(), 'bert-dca-'));
afterAll(() => rmSync(folder, { recursive: true }));

// The tiny encoder spells the demo texts out, so they are past its limit and get windows.
const rows = [
  ...toyRows(12),
  ...DEMO_ROWS.slice(0, 12),
  { text: 'Best Buy rose', entity: 'Buy', label: 'neutral' },
  { text: 'Best Buy rose', entity: 'Best Buy', label: 'neutral' },
];
const { backend, weights, run } = await makeLearner({
  data: rows,
  encoder: writeTinyEncoder(folder),
  set: { 'model.gruSize': 8, 'data.maxLength': 40 },
});
const preprocessor = await preprocessorFor(run);

async function score(asked: typeof rows): Promise<number[][]> {
  const targets: Target[] = await toTargets(
    datasetFromRows(asked, { labelled: false }).examples,
    preprocessor,
  );
  return backend.tidy(
    () =>
      forward(
        backend.ops,
        weights.parameters,
        weights.architecture,
        upload(modelInputs(targets)),
      ).probabilities.arraySync() as number[][],
  );
}

test('neither batch mates, nor their order, nor the other entities asked about change a result', async () => {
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
    { seed: 1, numRuns: 25 },
  );
});
