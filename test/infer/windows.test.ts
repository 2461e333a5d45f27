import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { DoneCell } from '../../src/ablate/sweep-folder.js';
import { ablate, evaluate, explain, predict, readSweep, type Row, train } from '../../src/index.js';
import { combined } from '../../src/infer/windows.js';
import { explanationText } from '../../src/report/attention-text.js';
import { tempered } from '../../src/train/calibration.js';
import { exportTo, probabilitiesOf } from '../export/bundles.js';
import { RUNTIME, toyRows } from '../support/tiny.js';
import { expectClose } from '../support/trainer.js';
import { linesOf, parseLines, stopAt, toyOptions, trainToy } from '../train/toy.js';

const LABELS = ['negative', 'neutral', 'positive'];
const VERBS = { negative: 'fell', neutral: 'said', positive: 'rose' };
const FILLER = ' on 1 2 3 4 5 6 7 8 9 1 2 3 4 5 6 7 8 9 while ';
const SHORT = { 'data.maxLength': 12 };

/** Texts whose news is at the second mention, beyond the first window. */
const longRows = (endings: string[]) =>
  endings.flatMap((ending) =>
    Object.entries(VERBS).map(([label, verb]) => ({
      text: `Acme said${FILLER}Acme ${verb} on ${ending}`,
      entity: 'Acme',
      label,
    })),
  );
const scoresOf = (...rows: number[][]) => rows.map((probabilities) => ({ probabilities }));

test('windows combine as a geometric mean, in which a neutral one counts a tenth', () => {
  expectClose(combined(['a', 'b'], scoresOf([0.9, 0.1], [0.5, 0.5])), [0.75, 0.25], 1e-12);
  const odds = (1 / 9) ** (1 / 11) * 4 ** (10 / 11);
  expect(combined(['a', 'neutral'], scoresOf([0.1, 0.9], [0.8, 0.2]))[0]).toBeCloseTo(odds / (1 + odds), 12);
  expect(combined(LABELS, scoresOf([1, 0, 0], [0, 0, 1]))).toEqual([0.5, expect.closeTo(0), 0.5]);
});

test('calibrating the windows or their combination gives the same', () => {
  const window = fc.array(fc.integer({ min: 1, max: 1000 }), { minLength: 3, maxLength: 3 });
  fc.assert(
    fc.property(
      fc.array(window, { minLength: 1 }),
      fc.double({ min: 0.2, max: 5, noNaN: true }),
      (counts, heat) => {
        const rows = counts.map((row) => row.map((count) => count / row.reduce((a, b) => a + b)));
        const each = combined(LABELS, scoresOf(...rows.map((row) => tempered(row, heat))));
        expectClose(each, tempered(combined(LABELS, scoresOf(...rows)), heat), 1e-9);
      },
    ),
    { seed: 1 },
  );
});

test('news at a later mention decides, in validation, predict, evaluate, explain and a bundle alike', async () => {
  const data = longRows(['7']);
  const { run } = await trainToy({
    data: toyRows(120),
    validation: data,
    set: { ...SHORT, 'train.maxSteps': 200 },
  });
  const options = { ...RUNTIME, model: run, data };
  const predictions = await predict({
    ...options,
    data: [...data, { text: 'Acme rose', entity: 'Acme', windows: 9 }],
  });
  expect(predictions.slice(0, 3)).toMatchObject(LABELS.map((prediction) => ({ prediction, windows: 2 })));
  expect([predictions[3].windows, predictions[3].input_windows]).toEqual([undefined, 9]);
  expect((await evaluate({ ...options, includeSeen: true })).accuracy).toBe(1);

  const expected = await probabilitiesOf(run, data);
  const validated = parseLines<{ probabilities: object }>(
    readFileSync(join(run, 'validation.jsonl'), 'utf8'),
  );
  expectClose(
    validated.flatMap(({ probabilities }) => Object.values(probabilities)),
    expected,
    1e-5,
  );
  const { bundle, metrics } = await exportTo(run, { data });
  expect(metrics.data!.accuracy).toBe(1);
  expectClose(await probabilitiesOf(bundle, data), expected, 1e-4);
  expectClose(await probabilitiesOf(run, data.slice(2)), expected.slice(6), 1e-5);

  const { text } = data[0];
  const explanation = await explain({ ...RUNTIME, model: run, text, entities: ['Acme'] });
  const [{ probabilities, windows, window, words }] = explanation.targets;
  expectClose(Object.values(probabilities), expected.slice(0, 3), 1e-5);
  expect(windows).toMatchObject([{ start: 0 }, { ...window, end: text.length }]);
  expect(words.map((word) => word.text)).toContain('fell');
  expect(explanationText(explanation)).toContain('combines 2 windows');
});

test('training learns from later windows, and a cell of a sweep does the same', async () => {
  const [data, validation, test] = [[...'123456'], ['7'], ['8']].map(longRows);
  const set = { ...SHORT, 'train.maxSteps': 120, 'train.validateEvery': 120 };
  const { run } = await trainToy({ data, validation, set });
  expect((await evaluate({ ...RUNTIME, model: run, data: test })).accuracy).toBe(1);

  const sweep = {
    ...toyOptions({ data, validation, set }),
    test,
    seeds: 1,
    controls: false,
    baselines: false,
  };
  await ablate(sweep);
  const [cell] = readSweep(sweep.out).cells as DoneCell[];
  expectClose(cell.test.probabilities.flat(), await probabilitiesOf(run, test), 1e-5);
});

test.each([
  [2, 3],
  [3, 6],
])('a run of format %i resumes with %i steps to an epoch', async (format, steps) => {
  const set = {
    ...SHORT,
    'data.validationShare': 0,
    'train.batchSize': 1,
    'train.maxSteps': 6,
    'train.logEvery': 6,
  };
  const options = toyOptions({
    data: longRows(['1']).map((row): Row => ({ ...row, text: `${row.label[2]} ${row.text}` })),
    set,
  });
  const { run } = await train({ ...options, ...stopAt(0) });
  const record = join(run, 'run.json');
  writeFileSync(record, JSON.stringify({ ...JSON.parse(readFileSync(record, 'utf8')), format }));
  await train({ ...options, resume: true });
  expect(linesOf(run, 'train').at(-1)!.epoch).toBeCloseTo(6 / steps);
});
