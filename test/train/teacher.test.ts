import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { toTargets } from '../../src/data/batch/targets.js';
import { datasetFromRows } from '../../src/data/rows/dataset.js';
import {
  evaluate,
  exportModel,
  predict,
  type ProgressEvent,
  train,
  type TrainOptions,
} from '../../src/index.js';
import { crossEntropy } from '../../src/losses/cross-entropy.js';
import { readRun } from '../../src/run/folder.js';
import { preprocessorFor } from '../../src/run/reading.js';
import { keptRows } from '../../src/train/teach/filter.js';
import { RUNTIME, toyRows, writeRows } from '../support/tiny.js';
import { expectRefusal, outcomeOf, parseLines, RESUMABLE, toyOptions, trainToy } from './toy.js';

const LABELS = ['negative', 'neutral', 'positive'];
const unlabelled = (rows: ReturnType<typeof toyRows>) => rows.map(({ text, entity }) => ({ text, entity }));
const textOf = (folder: string, name: string) => readFileSync(join(folder, name), 'utf8');

test('a soft label weighs each class by its probability, and a hard one is the case of certainty', () => {
  const targets = [
    { example: { label: 'neutral', softLabel: [0.2, 0.5, 0.3] } },
    { example: { label: 'negative' } },
  ];
  const pass = { targets, batch: targets, shape: { entities: 2 } };
  const { labelWeights } = crossEntropy.inputs(
    pass as never,
    { labels: LABELS, classWeights: [2, 1, 1] } as never,
  );
  // The weights add up to 0.4 + 0.5 + 0.3 + 2.
  [0.4, 0.5, 0.3, 2, 0, 0].forEach((weight, at) =>
    expect(labelWeights.values[at]).toBeCloseTo(-weight / 3.2),
  );
});

test("the dictionary counts an entity's own clause, and outranks confidence within each label", async () => {
  const text = 'Acme rose, Crane fell';
  const rows = [
    { text, entity: 'Acme' },
    { text, entity: 'Crane' },
  ];
  const preprocessor = await preprocessorFor(readRun((await trainToy()).run));
  const [acme, crane] = await toTargets(datasetFromRows(rows, { labelled: false }).examples, preprocessor);
  const scored = [
    { target: acme!, probabilities: [0.2, 0.2, 0.6] },
    { target: crane!, probabilities: [0.05, 0.05, 0.9] },
  ];
  const certain = scored.map((row) => ({ ...row, probabilities: [0, 0, 1] }));
  expect(keptRows(scored, LABELS, { keep: 0.5 })).toEqual([certain[0]]);
  expect(keptRows(scored, LABELS, { keep: 0.5, filter: 'confidence' })).toEqual([certain[1]]);
  expect(keptRows(scored, ['a', 'b', 'c'], { keep: 0.5 })).toEqual([certain[1]]);
  expect(keptRows(scored, LABELS, { keep: 0.5, model: 'teacher' })).toEqual(scored);

  const draws = fc.array(fc.tuple(fc.nat(2), fc.double({ min: 0.4, max: 1, noNaN: true })));
  fc.assert(
    fc.property(draws, fc.integer({ min: 1, max: 8 }), (drawn, eighths) => {
      const all = drawn.map(([label, top]) => ({
        label,
        target: acme!,
        probabilities: LABELS.map((_, at) => (at === label ? top : (1 - top) / 2)),
      }));
      const kept = keptRows(all, LABELS, { keep: eighths / 8 });
      for (const label of LABELS.keys()) {
        const count = (some: typeof all) => some.filter((row) => row.label === label).length;
        expect(count(kept)).toBe(Math.ceil((count(all) * eighths) / 8));
      }
    }),
    { seed: 1 },
  );
});

test('the pool leaves out labelled, validating and kept-out texts, and the rest counts as seen', async () => {
  const [data, validation, fresh, tests] = [toyRows(20), toyRows(6, 1), toyRows(20, 2), toyRows(6, 3)];
  const shouted = validation.map((row) => ({ ...row, text: `${row.text}!` }));
  const pool = unlabelled([...fresh, ...data, ...shouted, ...tests, ...fresh]);
  const result = await trainToy({
    data,
    validation,
    unlabelled: pool,
    keepOut: tests,
    set: { 'train.report': true },
  });
  const { run, modelLabelled } = result;
  expect(modelLabelled).toEqual({
    rows: fresh.length,
    kept: expect.any(Number),
    firstPassMacroF1: expect.any(Number),
  });
  expect(modelLabelled!.kept).toBeLessThan(fresh.length);
  expect(parseLines(textOf(run, 'validation.jsonl'))).toMatchObject(validation);
  expect(await evaluate({ ...RUNTIME, model: run, data: [...fresh, ...tests] })).toMatchObject({
    count: tests.length,
    setAside: { seen: fresh.length },
  });
  expect(textOf(run, 'report.html')).toContain(`${modelLabelled!.kept} kept of ${fresh.length}`);
  expect(textOf(run, 'model-labels.json')).not.toMatch(/rose|Acme/);
  await expectRefusal(trainToy({ data, unlabelled: unlabelled(data) }), /its rows are all .* labelled/);
  await expectRefusal(trainToy({ keepOut: tests }), /Give both/);
});

test('a list of names finds the entities of raw news', async () => {
  const options = toyOptions();
  const aliases = join(dirname(options.out), 'firms.csv');
  writeFileSync(aliases, 'name,alias\nAcme,Acme Corp\nCrane,Crane Inc\n');
  const news = ['Acme rose while Crane fell today', 'Bolt fell today'].map((text) => ({ text }));
  await expectRefusal(train({ ...options, unlabelled: news }), /no entity is named/);
  expect(await train({ ...options, aliases, unlabelled: news })).toMatchObject({
    modelLabelled: { rows: 2 },
  });
});

test('stopped in either pass or between them, a run resumes to the same weights', async () => {
  const set = { ...RESUMABLE, 'encoder.freeze': 1 };
  const options = toyOptions({ unlabelled: unlabelled(toyRows(20, 2)), set });
  const unbroken = await train({ ...options, out: `${options.out}-unbroken` });
  async function stopAt(task: string, done?: number, more: TrainOptions = {}) {
    const stop = new AbortController();
    const onEvent = (event: ProgressEvent) =>
      void (
        event.type === 'progress' &&
        event.task === task &&
        event.done === (done ?? event.done) &&
        stop.abort()
      );
    const result = await train({ ...options, ...more, resume: true, signal: stop.signal, onEvent });
    expect(result.status).toBe('interrupted');
    return [result.steps, result.modelLabelled !== undefined];
  }
  expect(await stopAt('Training', 8)).toEqual([8, false]);
  const stop = new AbortController();
  const afterFirstPass = (event: ProgressEvent) =>
    void (event.type === 'validation' && event.step === 14 && stop.abort());
  await train({ ...options, resume: true, signal: stop.signal, onEvent: afterFirstPass });
  expect(await stopAt('Training', 3)).toEqual([3, true]);
  const changed = { ...options, resume: true, unlabelled: unlabelled(toyRows(21, 2)) };
  await expectRefusal(train(changed), /the unlabelled data has changed/);
  const resumed = await train({ ...options, resume: true });
  expect(resumed.modelLabelled).toEqual(unbroken.modelLabelled);
  expect(outcomeOf(resumed.run)).toEqual(outcomeOf(unbroken.run));
  // The second pass's files are the run's own too.
  expect(outcomeOf((await train({ ...options, overwrite: true })).run)).toEqual(outcomeOf(unbroken.run));
});

test('a student with no labels learns from a bundle, and its card credits the teacher and the texts', async () => {
  const learning = { 'train.maxSteps': 80, 'train.batchSize': 16 };
  const options = toyOptions({ data: toyRows(150), set: learning });
  const beside = (name: string) => join(dirname(options.out), name);
  await train({ ...options, data: writeRows(beside('labels.jsonl'), toyRows(150)) });
  await exportModel({ run: options.out, out: beside('big') });
  const pool = writeRows(beside('pool.jsonl'), unlabelled(toyRows(150, 2)));
  const student = {
    ...options,
    data: undefined,
    out: beside('small'),
    unlabelled: pool,
    teacher: beside('big'),
  };
  await expectRefusal(train({ ...student, validation: beside('labels.jsonl') }), /trained on this very data/);
  expect(await train(student)).toMatchObject({ validation: null, temperature: 1 });

  const answersOf = async (model: string) =>
    (await predict({ model, data: unlabelled(toyRows(40, 3)) })).map(({ prediction }) => prediction);
  const [taught, learnt] = [await answersOf(student.teacher), await answersOf(student.out)];
  expect(new Set(taught).size).toBe(3);
  expect(learnt.filter((label, row) => label === taught[row]).length).toBeGreaterThan(0.8 * taught.length);

  await exportModel({ run: student.out, out: beside('bundle') });
  const card = textOf(beside('bundle'), 'README.md');
  for (const row of ['Earlier training data | labels.jsonl', 'Teacher | big', 'by the teacher | pool.jsonl'])
    expect(card).toContain(row);
  expect(textOf(beside('bundle'), 'manifest.json')).not.toContain(dirname(options.out));
});

test('a student with no labels has the behaviour checks of the language of its pool', async () => {
  const { run: teacher } = await train(toyOptions());
  const pool = unlabelled(toyRows(30, 2).map((row) => ({ ...row, text: `${row.text} of the` })));
  const student = toyOptions({ data: undefined, unlabelled: pool, teacher, set: { 'train.report': true } });
  expect((await train(student)).behaviour?.all.count).toBeGreaterThan(100);
});

test("a teacher's texts never validate or test its student, and it must have the same labels", async () => {
  const { run: teacher } = await trainToy();
  const options = toyOptions({ teacher, set: { 'data.splitSeed': 5 } });
  const { run } = await train(options);
  const textsOf = (folder: string) => parseLines(textOf(folder, 'validation.jsonl')).map(({ text }) => text);
  expect(textsOf(run)).toEqual(textsOf(teacher));

  const other = await trainToy({ teacher, data: toyRows(20, 4) });
  await expectRefusal(evaluate({ ...RUNTIME, model: other.run, data: toyRows(30) }), /nothing is left/);
  const renamed = toyOptions({
    teacher,
    data: toyRows(20).map((row) => ({ ...row, label: `${row.label}-ish news` })),
  });
  await expectRefusal(train(renamed), /The teacher run has the labels negative, neutral, positive/);
  await expectRefusal(trainToy({ teacher, set: { 'data.wholeText': true } }), /labels entities, but/);
  await expectRefusal(trainToy({ teacher: dirname(teacher) }), /neither a run nor a bundle/);
  await expectRefusal(train({ ...options, resume: true, teacher: other.run }), /the teacher has changed/);
  expect(existsSync(renamed.out)).toBe(false);
  rmSync(teacher, { recursive: true });
  expect(await train({ ...options, resume: true })).toMatchObject({ status: 'completed' });
});
