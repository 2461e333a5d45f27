import { rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { evaluate, train } from '../../src/index.js';
import { readRun } from '../../src/run/folder.js';
import { RUNTIME, toyRows } from '../support/tiny.js';
import {
  changedWeights,
  expectRefusal,
  fileHashes,
  listener,
  stopAt,
  TOY_LEXICON,
  toyOptions,
  trainToy,
  weightHashes,
} from './toy.js';

const LABELS = ['negative', 'neutral', 'positive'];
const newRows = toyRows(30, 1);
const renamed: Record<string, string> = { negative: 'down', neutral: 'level', positive: 'up' };
const relabelled = newRows.map((row) => ({ ...row, label: renamed[row.label]! }));

test.each([
  ['the same labels', newRows, LABELS, []],
  ['some of the labels', newRows.filter(({ label }) => label !== 'neutral'), LABELS, []],
  ['new labels', relabelled, ['down', 'level', 'up'], ['output.weight', 'output.bias']],
])('with %s it starts from the earlier weights and dictionary', async (_, data, labels, fresh) => {
  const options = toyOptions();
  const { run: init } = await train(options);
  for (const path of [options.encoder!, ...options.lexicon!]) rmSync(path, { recursive: true });
  const before = fileHashes(init);
  const { notices, onEvent } = listener();

  const { run } = await trainToy({ init, data, onEvent, signal: AbortSignal.abort() });
  expect(changedWeights(weightHashes(init, 'best'), weightHashes(run))).toEqual(fresh);
  expect(readRun(run)).toMatchObject({ record: { labels }, lexicon: TOY_LEXICON });
  expect(notices.some((notice) => notice.includes('output layer starts afresh'))).toBe(fresh.length > 0);
  expect(fileHashes(init)).toEqual(before);
});

test('the number of labels may change, and weights of the earlier labels are no obstacle', async () => {
  const { run: init } = await trainToy({ set: { 'loss.classWeights': { negative: 2 } } });
  const result = await trainToy({ init, data: relabelled.filter(({ label }) => label !== 'level') });
  expect(result).toMatchObject({ status: 'completed', validation: { labels: ['down', 'up'] } });
});

test('the texts seen by every run in a chain are set aside', async () => {
  let init: string | undefined;
  for (const seed of [0, 1, 2]) init = (await trainToy({ init, data: toyRows(30, seed) })).run;
  const [seen, unseen] = [[0, 1, 2].flatMap((seed) => toyRows(30, seed)), toyRows(5, 3)];
  const scores = await evaluate({ ...RUNTIME, model: init!, data: [...seen, ...unseen] });
  expect(scores).toMatchObject({ count: unseen.length, setAside: { seen: seen.length } });
});

test('on the old data and more, no text changes sides', async () => {
  const { run: init } = await trainToy();
  const data = [...toyRows(30), ...newRows];
  const { run } = await trainToy({ init, data, set: { 'data.splitSeed': 9 } });
  const [earlier, later] = [readRun(init).seen, readRun(run).seen];
  expect(later.validation).toEqual(expect.arrayContaining(earlier.validation));
  expect(later.trained).toEqual(expect.arrayContaining(earlier.trained));
  expect(later.trained.length + later.validation.length).toBe(60);
});

test('a run that started from another resumes as any other', async () => {
  const given = { init: (await trainToy()).run, data: relabelled, set: { 'train.maxSteps': 4 } };
  const expected = weightHashes((await trainToy(given)).run);
  const options = toyOptions(given);
  await train({ ...options, ...stopAt(2) });
  rmSync(given.init, { recursive: true });
  expect(weightHashes((await train({ ...options, resume: true })).run)).toEqual(expected);
});

test('it refuses another shape of model, and its own folder', async () => {
  const { run: init } = await trainToy();
  await expectRefusal(
    trainToy({ init, set: { 'model.gruSize': 16 } }),
    /model\.gruSize is 8 .* change it to 16/,
  );
  await expectRefusal(trainToy({ init, encoder: './other' }), /encoder\.name is .* cannot change it/);
  await expectRefusal(
    trainToy({ init, out: init, overwrite: true }),
    /is an input, and writing to .* would replace it/,
  );
});
