import { appendFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { type ProgressEvent, train, TrainingError } from '../../src/index.js';
import { scratchFolder } from '../support/machine.js';
import { toyRows, writeRows } from '../support/tiny.js';
import {
  expectRefusal,
  fileHashes,
  isStep,
  linesOf,
  listener,
  outcomeOf,
  RESUMABLE,
  stopAt,
  TOY_LEXICON,
  toyOptions,
  trainToy,
} from './toy.js';

/** The next time that one of these files is opened, it is on a full disk. */
const withoutRoom = vi.hoisted(() => new Set<unknown>());
vi.mock('node:fs', async (original) => {
  const fs = await original<typeof import('node:fs')>();
  const openSync: typeof fs.openSync = (file, ...rest) =>
    withoutRoom.delete(file) ? fs.openSync('/dev/full', 'w') : fs.openSync(file, ...rest);
  return { ...fs, openSync };
});

let expected: ReturnType<typeof outcomeOf> | undefined;
const unbroken = async () => (expected ??= outcomeOf((await trainToy({ set: RESUMABLE })).run));
const dataFile = (rows = toyRows(30)) => writeRows(join(scratchFolder(), 'rows.jsonl'), rows);

test('a validation that is aborted halfway is done again', async () => {
  const given = { validation: toyRows(200, 1), set: RESUMABLE };
  const options = toyOptions(given);
  const stop = new AbortController();
  const checks = vi.spyOn(stop.signal, 'throwIfAborted');
  // Two turns of the event loop after the step, validation has scored its first batch.
  const onEvent = (event: ProgressEvent) => {
    if (isStep(event, 10)) setImmediate(() => setImmediate(() => stop.abort()));
  };
  expect(await train({ ...options, signal: stop.signal, onEvent })).toMatchObject({
    status: 'interrupted',
    steps: 10,
  });
  expect(checks.mock.results.at(-1)!.type).toBe('throw');
  expect(linesOf(options.out, 'validation')).toMatchObject([{ step: 5 }]);

  await train({ ...options, resume: true });
  expect(outcomeOf(options.out)).toEqual(outcomeOf((await trainToy(given)).run));
});

test.each([
  ['last', 8, 7],
  ['best', 5, 4],
])('a full disk while writing %s at step %d loses nothing', async (name, step, savedStep) => {
  const options = toyOptions({ set: { ...RESUMABLE, 'train.checkpointSeconds': 0 } });
  const checkpoints = () =>
    Object.entries(fileHashes(options.out)).filter(([file]) => file.includes('safetensors'));
  let before: unknown;
  function onEvent(event: ProgressEvent) {
    if (!isStep(event, step)) return;
    before = checkpoints();
    withoutRoom.add(join(options.out, `${name}.safetensors.partial`));
  }
  const failing = train({ ...options, onEvent });
  await expect(failing).rejects.toThrow(TrainingError);
  await expect(failing).rejects.toThrow(/ENOSPC.*--resume/);
  expect(checkpoints()).toEqual(before);

  const resuming = listener();
  await train({ ...options, resume: true, onEvent: resuming.onEvent });
  expect(resuming.notices).toContain(`Resuming ${options.out} at step ${savedStep}`);
  expect(outcomeOf(options.out)).toEqual(await unbroken());
});

test('it works after the run and the data are moved, and the encoder and dictionary deleted', async () => {
  const data = dataFile();
  const options = toyOptions({ data, set: RESUMABLE });
  await train({ ...options, ...stopAt(8) });
  const moved = { out: join(scratchFolder(), 'moved'), data: join(scratchFolder(), 'renamed.jsonl') };
  renameSync(options.out, moved.out);
  renameSync(data, moved.data);
  for (const path of [options.encoder!, ...options.lexicon!]) rmSync(path, { recursive: true });

  await expectRefusal(train({ out: moved.out, resume: true }), data);
  await train({ ...moved, resume: true });
  expect(outcomeOf(moved.out)).toEqual(await unbroken());
});

test('it refuses changed data, settings and dictionary, and touches nothing', async () => {
  const data = dataFile();
  const options = toyOptions({ data, set: RESUMABLE });
  await train({ ...options, ...stopAt(3) });
  const before = fileHashes(options.out);
  const resume = { out: options.out, resume: true };

  await expectRefusal(train({ ...resume, set: { 'loss.lambda': 2 } }), 'loss.lambda was 0.1 and is now 2');
  await expectRefusal(
    train({ ...resume, set: { 'train.maxSteps': 20 } }),
    'train.maxSteps was 14 and is now 20',
  );
  await expectRefusal(train({ ...resume, validation: toyRows(5, 1) }), 'the validation data has changed');
  await expectRefusal(
    train({ ...resume, data: dataFile(toyRows(30).reverse()) }),
    'the train data has changed',
  );
  writeFileSync(options.lexicon![0]!, JSON.stringify({ ...TOY_LEXICON, neutral: ['said'] }));
  await expectRefusal(train({ ...options, resume: true }), 'the dictionary has changed');
  appendFileSync(data, `${JSON.stringify(toyRows(1, 1)[0])}\n`);
  await expectRefusal(train(resume), 'the train data has changed');
  expect(fileHashes(options.out)).toEqual(before);
});

test('a finished run is left alone, and reported as it was', async () => {
  const options = toyOptions({ set: { 'train.maxSteps': 4 } });
  const result = await train(options);
  const before = fileHashes(options.out);
  const { notices, onEvent } = listener();
  expect(await train({ ...options, resume: true, onEvent })).toEqual(result);
  expect(notices).toContain(`${options.out} has already ended`);
  expect(fileHashes(options.out)).toEqual(before);
});
