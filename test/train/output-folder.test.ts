import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join, relative } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { train, type TrainOptions } from '../../src/index.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { tryLockFile } from '../support/other-machine.js';
import { toyRows, writeRows } from '../support/tiny.js';
import { expectRefusal, fileHashes, isStep, outcomeOf, stopAt, toyOptions, trainToy } from './toy.js';

test('a run is replaced only when asked, and only once the new inputs are found good', async () => {
  const stray = { text: 'Acme rose', entity: '404', label: 'positive' };
  const { run: out } = await trainToy({ data: [stray, ...toyRows(20, 1)], set: { 'train.maxSteps': 4 } });
  const before = fileHashes(out);
  await expectRefusal(trainToy({ out }), /already holds a run.*--resume.*--overwrite/);
  await expectRefusal(trainToy({ out, overwrite: true, resume: true }), 'not both');
  await expectRefusal(trainToy({ out, overwrite: true, encoder: './absent' }), 'absent');
  expect(fileHashes(out)).toEqual(before);

  await trainToy({ out, overwrite: true });
  expect(outcomeOf(out)).toEqual(outcomeOf((await trainToy()).run));
});

test.each([{}, { overwrite: true }, { resume: true }])(
  "another's folder or file is refused with %o",
  async (flags) => {
    const out = scratchFolder();
    writeFiles(out, { 'run.json': '{"name": "mine"}', 'config.yaml': 'mine: true' });
    const before = fileHashes(out);
    await expectRefusal(trainToy({ ...flags, out }), 'exists and is not a run');
    await expectRefusal(trainToy({ ...flags, out: join(out, 'config.yaml') }), 'exists and is not a run');
    expect(fileHashes(out)).toEqual(before);
  },
);

test('a folder that cannot be made is bad input', async () => {
  const folder = scratchFolder();
  writeFiles(folder, { file: 'mine' });
  await expectRefusal(trainToy({ out: join(folder, 'file', 'run') }), /Cannot write to .*another --out/);
  expect(readFileSync(join(folder, 'file'), 'utf8')).toBe('mine');
});

test('a second training in the same folder is refused while the first goes on', async () => {
  const options = toyOptions({ set: { 'train.maxSteps': 100_000 } });
  const stop = new AbortController();
  let started: () => void;
  const underWay = new Promise<void>((resolve) => (started = resolve));
  const first = train({
    ...options,
    signal: stop.signal,
    onEvent: (event) => void (isStep(event, 1) && started()),
  });
  await underWay;
  try {
    for (const flags of [{ resume: true }, { overwrite: true }]) {
      await expectRefusal(train({ ...options, ...flags }), `Another process is training in ${options.out}`);
    }
  } finally {
    stop.abort();
  }
  expect((await first).status).toBe('interrupted');
});

test('a folder that another machine has claimed is refused, or passed over if it was not named', async () => {
  const [home, folder] = [process.cwd(), scratchFolder()];
  process.chdir(folder);
  onTestFinished(() => process.chdir(home));
  mkdirSync('checkpoints');
  onTestFinished(tryLockFile(join(folder, 'checkpoints/.run.bert-dca.lock'))!);
  await expectRefusal(train(toyOptions({ out: 'checkpoints/run' })), 'Another process is training');
  expect(relative(folder, (await train({ ...toyOptions(), out: undefined })).run)).toBe('checkpoints/run-2');
});

test('default folders are numbered after the data, and --resume takes the latest', async () => {
  const [home, folder] = [process.cwd(), scratchFolder()];
  process.chdir(folder);
  onTestFinished(() => process.chdir(home));
  const options = { ...toyOptions({ data: writeRows('news.jsonl', toyRows(30)) }), out: undefined };
  const place = async (more?: TrainOptions) => relative(folder, (await train({ ...options, ...more })).run);

  expect(await place()).toBe('checkpoints/news');
  mkdirSync('checkpoints/news-2');
  expect((await Promise.all([place(), place()])).sort()).toEqual([
    'checkpoints/news-3',
    'checkpoints/news-4',
  ]);
  expect(await place(stopAt(1))).toBe('checkpoints/news-5');
  expect(await place({ resume: true })).toBe('checkpoints/news-5');
  await expectRefusal(place({ overwrite: true }), '--overwrite needs --out');
});

test('an empty --out, as from an unset variable, is not the working folder', async () => {
  await expectRefusal(train({ ...toyOptions(), out: '' }), '--out is empty');
});

test.each([
  ['config.yaml', 'has lost its config.yaml'],
  ['last.safetensors', 'has already ended'],
])('--resume leaves an ended run alone when its %s has been removed', async (name, message) => {
  const options = toyOptions();
  await train(options);
  rmSync(join(options.out, name));
  const before = fileHashes(options.out);
  await expectRefusal(train({ ...options, resume: true }), message);
  expect(fileHashes(options.out)).toEqual(before);
});
