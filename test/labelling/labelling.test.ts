import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  convertData,
  type LabellingTask,
  predict,
  reviewData,
  type Row,
  selectData,
  train,
} from '../../src/index.js';
import { pickVaried } from '../../src/labelling/varied.js';
import { cli, RUNTIME_FLAGS } from '../support/cli.js';
import { scratchFolder } from '../support/machine.js';
import { RUNTIME, toyRows, writeRows } from '../support/tiny.js';
import { expectRefusal, stopAt, toyOptions } from '../train/toy.js';

/** One firm a text, which the tiny encoder learns in a few steps. */
const single = (count: number, seed: number) =>
  toyRows(3 * count, seed)
    .filter(({ text }) => !text.includes('while'))
    .slice(0, count);
const LEARNS = {
  'train.maxSteps': 30,
  'train.batchSize': 16,
  'encoder.freeze': true,
  'train.validateEvery': 10,
};

function reviewOptions(options: object = {}) {
  return { ...toyOptions({ set: LEARNS }), out: undefined, folds: 2, ...options };
}

test('review ranks the flipped labels first, and writes rows that can be read again', async () => {
  const data = single(80, 0).map((row, id) => ({ ...row, id }));
  const flipped = [3, 20, 41, 77];
  const truths = flipped.map((row) => data[row]!.label);
  for (const row of flipped) data[row]!.label = data[row]!.label === 'positive' ? 'negative' : 'positive';
  const out = join(scratchFolder(), 'ranked.csv');
  const { rows, disputed } = await reviewData(reviewOptions({ data, out }));
  expect(rows).toHaveLength(80);
  expect(disputed).toBe(4);
  expect(rows.slice(0, 4)).toEqual(
    expect.arrayContaining(
      flipped.map((row, at) => expect.objectContaining({ ...data[row], suggestion: truths[at] })),
    ),
  );
  const believed = rows.map(({ label, probabilities }) => probabilities[label]!);
  expect(believed).toEqual(believed.toSorted((a, b) => a - b));
  const brief = (list: Row[]) => list.map(({ text, entity, label }) => [text, entity, label]);
  expect(brief((await convertData({ data: out })).rows)).toEqual(brief(rows));
  await expectRefusal(reviewData(reviewOptions({ data, out })), '--overwrite');
  const aliases = join(scratchFolder(), 'names.csv');
  writeFileSync(aliases, 'name,alias\nAcme,ACM\n');
  await expectRefusal(
    reviewData(reviewOptions({ data, aliases, out: aliases, overwrite: true })),
    'it is the input',
  );
});

test("a text's copies are judged by one model, so none of them taught it", async () => {
  // The tokenizer reads no case, so only different models could score the two differently.
  const data = single(12, 0).flatMap(({ text, label }) =>
    [text, text.toUpperCase()].map((copy) => ({ text: copy, label })),
  );
  const out = join(scratchFolder(), 'ranked.csv');
  const { rows } = await reviewData(
    reviewOptions({ data, out, folds: 4, set: { ...LEARNS, 'train.maxSteps': 2 } }),
  );
  for (const { text, labelProbability } of rows)
    expect(rows.find((row) => row.text === text.toUpperCase())!.labelProbability).toBeCloseTo(
      labelProbability,
      5,
    );
  expect((await convertData({ data: out })).rows).toHaveLength(24);
});

test('review refuses what it cannot do, and stops when it is told to', async () => {
  await expectRefusal(reviewData(reviewOptions({ folds: 1 })), '--folds must be');
  await expectRefusal(reviewData(reviewOptions({ folds: 100 })), 'too few different texts for 100 folds');
  await expect(reviewData(reviewOptions(stopAt(1)))).rejects.toThrow('aborted');
});

const trained = single(40, 1);
const trainRun = async () => (await train(toyOptions({ data: trained, set: { 'train.maxSteps': 6 } }))).run;

test('with --init, review ranks only the texts that the run has not learned', async () => {
  const fresh = single(10, 2);
  const { set } = toyOptions({ set: { 'data.validationShare': 0 } });
  const { run: init } = await train(toyOptions({ data: trained, set }));
  const options = { ...RUNTIME, init, set, folds: 2 };
  const { rows } = await reviewData({ ...options, data: [...trained, ...fresh] });
  expect(rows.map(({ text }) => text).sort()).toEqual(fresh.map(({ text }) => text).sort());
  await expectRefusal(reviewData({ ...options, data: trained }), 'has learned every one');
});

/** As Label Studio exports tasks whose suggestions were accepted, in full and as JSON-MIN. */
function exportsOf(tasks: LabellingTask[]): object[][] {
  const labelled = tasks.map((task, id) => ({
    ...task,
    id,
    annotations: [{ result: task.predictions[0]!.result }],
  }));
  const flat = labelled.map(({ id, data, annotations }) => ({
    ...{ ...data, id, sentiment: annotations[0]!.result[0]!.value.choices[0] },
    ...{ annotator: 1, annotation_id: id, lead_time: 2 },
  }));
  return [labelled, flat];
}

async function expectRoundTrip(tasks: LabellingTask[]) {
  const file = join(scratchFolder(), 'export.json');
  for (const exported of exportsOf(tasks)) {
    writeFileSync(file, JSON.stringify(exported));
    const { rows } = await convertData({ data: file });
    expect(rows.map(({ text, entity, start, label }) => [text, entity, start, label])).toEqual(
      tasks.map(({ data: { text, entity, start }, predictions }) => [
        text,
        entity,
        start,
        predictions[0]!.result[0]!.value.choices[0],
      ]),
    );
  }
}

test('select gives new texts once each, with the doubtful entity and its suggestion, and they come back', async () => {
  const run = await trainRun();
  const fresh = [
    ...toyRows(12, 3),
    { text: '😀 Acme rose as Acme fell', entity: 'Acme', start: 15, end: 19 },
  ];
  const copies = [...fresh, ...trained].map((row) => ({ ...row, text: `${row.text}!` }));
  const data = [...fresh, ...copies].map((row, id) => ({ ...row, label: undefined, id }));
  const { tasks, candidates, setAside, form } = await selectData({ ...RUNTIME, model: run, data, count: 99 });
  expect([tasks.length, candidates, setAside.seen]).toEqual([13, 13, 40]);
  const scored = await predict({ ...RUNTIME, model: run, data });
  const margin = ({ probabilities }: (typeof scored)[number]) => {
    const [first, second] = Object.values(probabilities!).sort((a, b) => b - a);
    return first! - second!;
  };
  for (const {
    data: { text },
    meta,
    predictions,
  } of tasks) {
    const own = scored[meta.fields.id as number]!;
    expect(predictions[0]!.result[0]!.value.choices).toEqual([own.prediction]);
    for (const mate of scored.filter((row) => row.text === text))
      expect(margin(mate)).toBeGreaterThan(margin(own) - 1e-5);
  }
  expect(tasks.map(({ data: { shown } }) => shown).join()).toContain('😀 Acme rose as ⟦Acme⟧ fell');
  expect(form).toContain('<Choice value="neutral"/>');
  await expectRoundTrip(tasks);
  await expectRefusal(
    selectData({ ...RUNTIME, model: run, data: trained, count: 1 }),
    'nothing is left to pick',
  );
});

test('whole texts, and entities that aliases found, come back too', async () => {
  const run = await trainRun();
  const data = single(6, 4).map(({ text }) => ({ text }));
  const unnamed = [{ text: 'shares rose', entity: 'Acme', unnamed: true }];
  const aside = await selectData({ ...RUNTIME, model: run, data: unnamed, count: 1 });
  expect(aside.tasks[0]!.data.shown).toBe('⟦Acme⟧: shares rose');
  await expectRoundTrip(aside.tasks);
  const aliases = [{ name: 'Apex Holdings', aliases: ['Acme', 'Bolt'] }];
  const { tasks } = await selectData({ ...RUNTIME, model: run, data, aliases, count: 3 });
  expect(tasks).toHaveLength(3);
  await expectRoundTrip(tasks);
  const whole = await train(toyOptions({ data: trained.map(({ text, label }) => ({ text, label })) }));
  await expectRoundTrip((await selectData({ ...RUNTIME, model: whole.run, data, count: 3 })).tasks);
});

test('from the command line, a second round excludes the first', async () => {
  const [cwd, run] = [scratchFolder(), await trainRun()];
  const data = writeRows(join(cwd, 'pool.jsonl'), single(8, 5));
  const first = await selectData({ ...RUNTIME, model: run, data, count: 5, out: join(cwd, 'first.json') });
  expect(JSON.parse(readFileSync(join(cwd, 'first.json'), 'utf8'))).toEqual(first.tasks);
  const args = ['data', 'select', run, '--data', data, '--count', '5', '--exclude', 'first.json'];
  const { stdout, stderr } = await cli([...args, ...RUNTIME_FLAGS], { cwd });
  expect(stderr).toContain('has only 3 new texts');
  const both: LabellingTask[] = [...first.tasks, ...JSON.parse(stdout)];
  expect(new Set(both.map((task) => task.data.text)).size).toBe(8);

  const review = await cli([
    'data',
    'review',
    data,
    '--init',
    run,
    '--folds',
    '2',
    '--top',
    '1',
    '--set',
    'train.maxSteps=2',
    ...RUNTIME_FLAGS,
  ]);
  expect(review.stdout, review.stderr).toMatch(
    /^line \d: \w+ is labelled \w+ \(\d\.\d\d\).*\n {2}\w.*\n\nThe model disputes \d of 8 labels/,
  );
});

test('picks take the labels in turn, and pass over a template while there is anything else', () => {
  const candidates = [
    { text: 'Acme shares rise 5% on Monday', suggestion: 'positive', margin: 0.01 },
    { text: 'Bolt shares rise 7% on Monday', suggestion: 'positive', margin: 0.02 },
    { text: 'Crane wins an order', suggestion: 'positive', margin: 0.03 },
    { text: 'Delta warns of a loss', suggestion: 'negative', margin: 0.5 },
  ];
  expect(pickVaried(candidates, 4).map(({ margin }) => margin)).toEqual([0.01, 0.5, 0.03, 0.02]);
});

test('picks are as many as were asked for, start at the narrowest margin, and extend a shorter list', () => {
  const candidate = fc.record({
    text: fc.array(fc.constantFrom(...'abcdefg'), { maxLength: 5 }).map((words) => words.join(' ')),
    suggestion: fc.constantFrom('x', 'y', 'z'),
    margin: fc.double({ min: 0, max: 1, noNaN: true }),
  });
  const property = fc.property(
    fc.array(candidate, { minLength: 1 }),
    fc.integer({ min: 1, max: 12 }),
    (all, count) => {
      const picks = pickVaried(all, count);
      expect(new Set(picks).size).toBe(Math.min(count, all.length));
      expect(picks[0]!.margin).toBe(Math.min(...all.map(({ margin }) => margin)));
      expect(pickVaried(all, count + 1).slice(0, count)).toEqual(picks);
    },
  );
  fc.assert(property, { seed: 1 });
});
