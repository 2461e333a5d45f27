import { expect, test } from 'vitest';
import { mean } from '../../../src/stats/summary.js';
import { findingsTable } from '../../../src/studies/paper/findings.js';
import { fitStep } from '../../../src/studies/paper/fit-step.js';
import { sequenceFor } from '../../../src/studies/paper/sequence.js';
import { readFrame } from '../../../src/studies/regress/frame.js';
import { feedbackPanel } from './feedback.js';

const NCSKEW = { value: 'ncskew', text: 'NCSKEW' };
const design = { controls: [], instruments: [], moderators: [], rating: false, cluster: ['firm'] };

async function tablesOf(data, names = ['baseline']) {
  const frame = await readFrame({ data }, Object.keys(data[0]));
  const steps = sequenceFor(design).filter(({ name }) => names.includes(name));
  return steps.map((step) => fitStep(step, frame, design, true));
}

test('news that only reports the past week is no finding, though the uncorrected estimator makes it one', async () => {
  const baselines = [];
  for (let seed = 0; seed < 200; seed++)
    baselines.push(...(await tablesOf(feedbackPanel(seed, { firms: 150 }))));
  const rejected = (fits) =>
    mean(fits.map(({ coefficients }) => Number(coefficients['l(index, 1)'].p < 0.05)));
  const rates = (kind) => [0, 1, 2, 3, 4, 5].map((at) => rejected(baselines.map((table) => table[kind][at])));
  const verdicts = baselines.flatMap((table) => findingsTable([table]).rows.map((row) => row[5]));
  expect(rates('uncorrected')[2]).toBeGreaterThan(0.4);
  expect(Math.max(...rates('models'))).toBeLessThanOrEqual(0.08);
  expect(mean(verdicts.map((verdict) => Number(verdict !== 'no effect shown')))).toBeLessThanOrEqual(0.08);
}, 240_000);

test('a planted effect is found beneath such news, and same-year coefficients are not counted', async () => {
  const tables = await tablesOf(feedbackPanel(0, { firms: 1000, effect: -0.1 }), ['baseline', 'same-year']);
  const { rows, notes } = findingsTable(tables);
  const [measure, estimate, error, , , verdict] = rows[1] as [object, number, number, ...unknown[]];
  expect([measure, verdict]).toEqual([NCSKEW, 'better news, less risk']);
  expect(Math.abs(estimate + 0.1)).toBeLessThan(3 * error);
  expect(tables[1].models[1].coefficients.index.p).toBeLessThan(1e-6);
  expect(notes[1]).toMatch(/ of 6 corrected coefficients/);
});

test('too few years for the correction give no finding, whatever the uncorrected estimate', async () => {
  const { rows, notes } = findingsTable(await tablesOf(feedbackPanel(0, { years: 4 })));
  expect(rows[1]).toEqual([
    NCSKEW,
    null,
    null,
    null,
    null,
    'cannot tell',
    expect.any(Number),
    expect.any(Number),
  ]);
  expect(notes.join()).toMatch(/No corrected "baseline" table.*under 4 periods/);
});
