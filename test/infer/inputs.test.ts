import { join } from 'node:path';
import { expect, test } from 'vitest';
import { datasetFromRows } from '../../src/data/rows/dataset.js';
import { evaluate, predict } from '../../src/index.js';
import { readRun } from '../../src/run/folder.js';
import { respellLabels } from '../../src/run/reading.js';
import { STORED_RUN } from '../fixtures/stored-run.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { RUNTIME, toyRows, writeRows, writeTinyEncoder } from '../support/tiny.js';
import { expectRefusal, listener, trainToy } from '../train/toy.js';

const fileOf = (rows: object[]) => writeRows(join(scratchFolder(), 'rows.jsonl'), rows);

test('a column named for training is used again wherever a file has it', async () => {
  const withDecoy = (seed: number) =>
    toyRows(20, seed).map(({ label, ...row }) => ({ ...row, gold: label, sentiment: 'neutral' }));
  const { run } = await trainToy({ data: fileOf(withDecoy(0)), set: { 'data.columns.label': 'gold' } });
  const score = (rows: object[], columns = {}) =>
    evaluate({ ...RUNTIME, model: run, data: fileOf(rows), columns });
  expect(await score(withDecoy(1))).toEqual(await score(toyRows(20, 1)));
  expect((await score(withDecoy(1), { label: 'sentiment' })).perClass.positive.support).toBe(0);
});

test('an id too long for a double keeps its digits', async () => {
  const folder = scratchFolder();
  writeFiles(folder, {
    'a.jsonl': '{"id": 1234567890123456789, "price": 1.5, "text": "Acme rose", "entity": "Acme"}',
  });
  const [row] = await predict({ ...RUNTIME, model: STORED_RUN, data: join(folder, 'a.jsonl') });
  expect(row).toMatchObject({ id: '1234567890123456789', price: 1.5 });
});

test('a model of whole texts does not pretend to score entities', async () => {
  const { run } = await trainToy({ data: toyRows(20).map(({ text, label }) => ({ text, label })) });
  const rows = [{ text: 'Acme rose', entity: 'Nobody' }];
  await expectRefusal(predict({ ...RUNTIME, model: run, data: rows }), 'trained on whole texts');
  const { notices, onEvent } = listener();
  await predict({ ...RUNTIME, model: run, data: fileOf(rows), onEvent });
  expect(notices).toContainEqual(expect.stringContaining('ignoring the entities'));
});

test('a mistyped label does not become a class', async () => {
  const data = [...toyRows(20), { text: 'Acme rose', entity: 'Acme', label: 'postive' }];
  await expectRefusal(
    trainToy({ data }),
    `row ${data.length}: the label "postive" looks like a slip for "positive"`,
  );
});

test("a labeller's remark does not become a class, unless it is named", async () => {
  const withLabel = (rows: number, label: string) => [
    ...toyRows(rows),
    { text: 'Acme rose', entity: 'Acme', label },
  ];
  for (const label of ['?', 'TBD', 'positive?', '#REF!'])
    await expectRefusal(
      trainToy({ data: withLabel(20, label) }),
      `"${label}" would be learnt beside the sentiments`,
    );
  const data = withLabel(120, 'Ask again');
  await expectRefusal(trainToy({ data }), `from 1 row (row ${data.length})`);
  const { run } = await trainToy({
    data,
    set: { 'data.labels': { 'ask again': 'unsure' }, 'train.maxSteps': 1 },
  });
  expect(readRun(run).record.labels).toContain('unsure');
});

test('another encoder in a folder of the same name is not the same encoder', async () => {
  const { run } = await trainToy();
  const encoder = writeTinyEncoder(join(scratchFolder(), 'tiny'));
  await expectRefusal(trainToy({ init: run, encoder }), '--init cannot change it');
});

test('numbered labels train and score as their names do, once they are mapped', async () => {
  const labels = { 0: 'negative', 1: 'positive', 2: 'neutral' };
  const numbered = (seed: number) =>
    toyRows(20, seed).map((row) => ({ ...row, label: Object.values(labels).indexOf(row.label!) }));
  const { run } = await trainToy({ data: fileOf(numbered(0)), set: { 'data.labels': labels } });
  expect(await evaluate({ ...RUNTIME, model: run, data: fileOf(numbered(1)), labels })).toEqual(
    await evaluate({ ...RUNTIME, model: run, data: toyRows(20, 1) }),
  );
});

test('a model with two labels that are read as one is refused, not scored as if they were', () => {
  const dataset = datasetFromRows([{ text: 'a', label: '利好' }], { labelled: true });
  expect(() => respellLabels(dataset, ['利好', '正面', '负面'])).toThrow(
    /"利好" and "正面", which are read as one/,
  );
});
