import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { ablate, analyseSweep, readSweep, writeSweepReport } from '../../src/index.js';
import { scratchFolder } from '../support/machine.js';
import { writeTinyEncoder } from '../support/tiny.js';

/**
 * A sweep of the tiny encoder on the toy task, as first written but for its paths. Users have sweeps like it, so
 * it is never made again: a new format gets a new folder beside it.
 */
const STORED_SWEEP = packageFile('test/fixtures/sweep-format-1');

function storedSweep(edit = (record: string) => record): string {
  const folder = scratchFolder();
  cpSync(STORED_SWEEP, folder, { recursive: true });
  writeFileSync(join(folder, 'sweep.json'), edit(readFileSync(join(folder, 'sweep.json'), 'utf8')));
  return folder;
}

test("a sweep of format 1 gives scikit-learn's scores of its cells, and a report", async () => {
  const sweep = readSweep(storedSweep());
  const analysis = await analyseSweep(sweep, { baselines: false });
  expect(Object.fromEntries(analysis.standings.map(({ name, macroF1 }) => [name, macroF1.estimate]))).toEqual(
    {
      'full λ=0': expect.closeTo(0.687566, 5),
      'full λ=1': expect.closeTo(0.680471, 5),
      'no-dictionary λ=0': expect.closeTo(0.185185, 5),
    },
  );
  expect(analysis.questions.map(({ comparisons }) => comparisons.length)).toEqual([1, 2]);
  expect(readFileSync(await writeSweepReport(sweep, analysis), 'utf8')).toContain(
    'No dictionary channel, λ = 0',
  );
});

test('a sweep of format 1 is extended on its own split, without repeating a cell', async () => {
  const encoder = writeTinyEncoder(scratchFolder());
  const out = storedSweep((record) => record.replaceAll('"/toy/tiny"', JSON.stringify(encoder)));
  // Today these would be one text, and the test row would be set aside.
  const stored = JSON.parse(readFileSync(join(out, 'rows.json'), 'utf8'));
  const trained = stored.rows[stored.folds[0].train[0]];
  stored.rows[stored.folds[0].test[0]] = { ...trained, text: `${trained.text}!` };
  writeFileSync(join(out, 'rows.json'), JSON.stringify(stored));
  const { config, folds } = readSweep(out);
  const rowsOf = (part: 'train' | 'validation' | 'test') =>
    folds[0]![part].map(({ text, entity, label }) => ({ text, entity, label }));
  const { cells } = await ablate({
    ...{ config, out, data: rowsOf('train'), validation: rowsOf('validation'), test: rowsOf('test') },
    ...{ lexicon: [join(out, 'lexicon.json')], variants: ['full', 'plain'], seeds: 2, baselines: false },
  });
  expect(cells).toEqual({ total: 8, done: 8, failed: 0, ran: 2 });
  expect(readSweep(out).format).toBe(1);
});

test('a sweep of format 1 goes on by the defaults that it began with', async () => {
  const encoder = writeTinyEncoder(scratchFolder());
  const out = storedSweep((record) => record.replaceAll('"/toy/tiny"', JSON.stringify(encoder)));
  const { config, folds } = readSweep(out);
  const [data, validation, test] = (['train', 'validation', 'test'] as const).map((part) =>
    folds[0]![part].map(({ text, entity, label }) => ({ text, entity, label })),
  );
  const { maxSteps, batchSize, learningRate, headLearningRate } = config.train;
  const { cells } = await ablate({
    config: {
      model: config.model,
      runtime: config.runtime,
      train: { maxSteps, batchSize, learningRate, headLearningRate },
    },
    ...{ out, data, validation, test, lexicon: [join(out, 'lexicon.json')], seeds: 2, baselines: false },
  });
  expect(cells).toEqual({ total: 6, done: 6, failed: 0, ran: 0 });
});

test("a sweep of format 2 gives scikit-learn's scores of its cells", async () => {
  const { standings } = await analyseSweep(readSweep(packageFile('test/fixtures/sweep-format-2')), {
    baselines: false,
  });
  expect(Object.fromEntries(standings.map(({ name, macroF1 }) => [name, macroF1.estimate]))).toEqual({
    'full λ=0': expect.closeTo(0.802958, 5),
    'full λ=1': expect.closeTo(0.752911, 5),
  });
});

test('a newer format is refused', () => {
  const folder = storedSweep((record) => record.replace('"format": 1', '"format": 99'));
  expect(() => readSweep(folder)).toThrow(/format 99 is newer.*Upgrade/);
});
