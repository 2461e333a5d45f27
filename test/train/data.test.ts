import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { textHash } from '../../src/data/text/same-text.js';
import { predict, type Row, train } from '../../src/index.js';
import { readRun } from '../../src/run/folder.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { RUNTIME, toyRows } from '../support/tiny.js';
import { expectRefusal, listener, parseLines, toyOptions, trainToy, weightHashes } from './toy.js';

const hashesOf = (rows: Row[]) => [...new Set(rows.map(({ text }) => textHash(text)))].sort();

test("the automatic split keeps a text's rows together, whatever their case, and every label's share", async () => {
  const rows = toyRows(100);
  const data = [...rows, ...rows.map((row) => ({ ...row, text: ` ${row.text.toUpperCase()}` }))];
  const { notices, onEvent } = listener();
  const { run, validation } = await trainToy({ data, onEvent, set: { 'data.validationShare': 0.2 } });

  const { seen } = readRun(run);
  expect([...seen.trained, ...seen.validation].sort()).toEqual(hashesOf(rows));
  const held = data.filter(({ text }) => seen.validation.includes(textHash(text)));
  expect(validation!.count).toBe(held.length);
  expect(notices.join()).toContain(
    `${data.length - held.length} training and ${held.length} validation rows`,
  );
  for (const [label, { support }] of Object.entries(validation!.perClass)) {
    expect(support / data.filter((row) => row.label === label).length).toBeCloseTo(0.2, 1);
  }
});

test('the split follows data.splitSeed and not train.seed', async () => {
  const held = async (set = {}) => readRun((await trainToy({ set })).run).seen.validation;
  const usual = await held();
  expect(await held({ 'train.seed': 5 })).toEqual(usual);
  expect(await held({ 'data.splitSeed': 5 })).not.toEqual(usual);
});

test('held-out texts have no bearing on the weights', async () => {
  const data = toyRows(30);
  const automatic = await trainToy({ data });
  const { trained } = readRun(automatic.run).seen;
  const kept = data.filter(({ text }) => trained.includes(textHash(text)));
  const alone = await trainToy({ data: kept, set: { 'data.validationShare': 0 } });
  expect(weightHashes(alone.run)).toEqual(weightHashes(automatic.run));
});

test('texts in both the data and the validation file train, and do not validate', async () => {
  const [data, fresh] = [toyRows(20), toyRows(5, 1)];
  const { notices, onEvent } = listener();
  const { run, validation } = await trainToy({ data, validation: [...data.slice(0, 4), ...fresh], onEvent });
  expect(validation!.count).toBe(fresh.length);
  expect(readRun(run).seen).toMatchObject({ trained: hashesOf(data), validation: hashesOf(fresh) });
  expect(notices).toContain('rows: set aside 4 rows whose texts are also training texts');
  expect(parseLines(readFileSync(join(run, 'notes.jsonl'), 'utf8'))).toMatchObject(
    [1, 2, 3, 4].map((row) => ({
      place: `row ${row}`,
      action: 'set aside',
      cause: expect.stringContaining('also a training text'),
    })),
  );
});

test('a label that validation lacks, and a repeat with another label, train with a warning', async () => {
  const data = toyRows(20);
  data.push({ ...data[0]!, label: data[0]!.label === 'neutral' ? 'positive' : 'neutral' });
  const validation = toyRows(8, 1).filter(({ label }) => label !== 'negative');
  const { notices, onEvent } = listener();
  const result = await trainToy({ data, validation, onEvent });
  expect(result.validation!.perClass.negative!.support).toBe(0);
  expect(notices).toContain('No validation row is negative, so the validation scores do not test that label');
  expect(notices).toContain(
    `rows: kept 1 row whose text and target have another label in an earlier row (row ${data.length})`,
  );
});

test('rows of nothing but text and label train a whole-text model', async () => {
  const data = toyRows(40).flatMap(({ text, label }) => (text.includes('while') ? [] : { text, label }));
  const { run } = await trainToy({ data });
  expect(readRun(run).record.wholeText).toBe(true);
  const text = 'Acme rose while Crane fell';
  const [bare] = await predict({ ...RUNTIME, model: run, data: [{ text }] });

  expect(bare!.score).toBeTypeOf('number');
});

test('a file of three rows trains, with a notice that nothing validates', async () => {
  const folder = scratchFolder();
  const csv = 'text,entity,label\nAcme rose,Acme,positive\nBolt fell,Bolt,negative\nEcho said,Echo,neutral\n';
  writeFiles(folder, { 'three.csv': csv });
  const { notices, onEvent } = listener();
  const set = { 'train.maxSteps': null, 'train.epochs': 3 };
  const result = await trainToy({ data: join(folder, 'three.csv'), set, onEvent });
  expect(result).toMatchObject({ status: 'completed', steps: 3, bestStep: 3, validation: null });
  expect(notices).toContain('With no validation texts, the last weights count as the best');
});

test('a row whose entity is not in its text is listed in notes.jsonl', async () => {
  const stray = { text: 'Acme rose', entity: '404', label: 'positive' };
  const { run } = await trainToy({ data: [stray, ...toyRows(30)] });
  expect(parseLines(readFileSync(join(run, 'notes.jsonl'), 'utf8'))).toMatchObject([
    { place: 'row 1', action: 'set aside', cause: '"404" is not in the text', fields: stray },
  ]);
});

test('a plain list named as negative=FILE reaches the run, and what it lost is counted', async () => {
  const folder = scratchFolder();
  writeFiles(folder, { 'words.txt': 'fell\nFELL\n' });
  const { notices, onEvent } = listener();
  const { run } = await trainToy({ lexicon: [`negative=${join(folder, 'words.txt')}`], onEvent });
  expect(readRun(run).lexicon).toEqual({ positive: [], negative: ['fell'], neutral: [] });
  expect(notices.join()).toContain('took 1 entry (repeat: 1)');
});

const rows = toyRows(10);
test.each([
  ['No training data', { data: undefined }],
  ['every row has the label "neutral"', { data: rows.map((row) => ({ ...row, label: 'neutral' })) }],
  ['row 1: the text is blank', { data: [{ ...rows[0]!, text: ' ' }, ...rows] }],
  ['every text is also a training text', { data: rows, validation: rows }],
  ['row 1: the label "mixed" is not among', { validation: [{ ...toyRows(1, 1)[0]!, label: 'mixed' }] }],
  [
    'cannot read these texts',
    { data: rows.map(({ label }, row) => ({ text: '涨'.repeat(row + 1), label })) },
  ],
])('nothing is written on the error: %s', async (message, given) => {
  const options = toyOptions(given);
  await expectRefusal(train(options), message);
  expect(existsSync(options.out)).toBe(false);
});
