import {
  cpSync,
  existsSync,
  linkSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { packageFile } from '../../src/base/paths.js';
import { ablate, convertData, exportModel, predictToFile, splitData, train } from '../../src/index.js';
import { writeAtomically } from '../../src/io/files.js';
import { claimFiles, removeOwn } from '../../src/io/own-files.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { RUNTIME, toyRows, writeRows } from '../support/tiny.js';
import { expectRefusal, RESUMABLE, sha256, stopAt, toyOptions } from '../train/toy.js';

function contentOf(folder: string) {
  const names = readdirSync(folder, { recursive: true, encoding: 'utf8' }).sort();
  const files = names.filter((name) => statSync(join(folder, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, sha256(readFileSync(join(folder, name)))]));
}

const mine = (...names: string[]) => Object.fromEntries(names.map((name) => [name, 'mine']));
function expectKept(folder: string, files: Record<string, string>) {
  for (const [name, text] of Object.entries(files))
    expect(readFileSync(join(folder, name), 'utf8')).toBe(text);
}

function linkTo(file: string, link = symlinkSync) {
  const path = join(scratchFolder(), 'link.jsonl');
  link(file, path);
  return path;
}

const toySweep = () => ({
  ...toyOptions({ data: toyRows(40) }),
  seeds: 1,
  controls: false,
  baselines: false,
});

test("whatever is written and removed around them, the user's files stay", () => {
  const step = fc.tuple(fc.constantFrom('user', 'write', 'remove'), fc.constantFrom('a', 'b', 'tables/c'));
  const property = fc.property(fc.array(step, { maxLength: 12 }), (steps) => {
    const folder = scratchFolder();
    mkdirSync(join(folder, 'tables'));
    const owners = new Map<string, string>();
    for (const [action, name] of steps) {
      const owner = owners.get(name);
      if (action === 'remove') {
        removeOwn(folder, [name]);
        if (owner === 'write') owners.delete(name);
      } else if (action === 'write' && owner === 'user') {
        expect(() => claimFiles(folder, [name])).toThrow(/did not write it/);
      } else if (owner === undefined) {
        if (action === 'write') claimFiles(folder, [name]);
        writeFiles(folder, { [name]: action });
        owners.set(name, action);
      }
    }
    expect(Object.keys(contentOf(folder)).filter((name) => !name.startsWith('.'))).toEqual(
      [...owners.keys()].sort(),
    );
    expectKept(folder, Object.fromEntries(owners));
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test('train replaces no file that it reads, under any of its names', async () => {
  const options = { ...toyOptions(), overwrite: true };
  const { run } = await train(options);
  const [before, rows] = [contentOf(run), join(run, 'validation.jsonl')];
  for (const change of [
    { data: rows },
    { data: linkTo(rows) },
    { validation: linkTo(rows, linkSync) },
    { data: undefined, set: { 'data.train': rows } },
    { data: rows, out: linkTo(run) },
    { config: join(run, 'config.yaml') },
    { lexicon: [`negative=${join(run, 'lexicon.json')}`] },
    { init: linkTo(run) },
  ]) {
    await expectRefusal(train({ ...options, ...change }), /is an input, and writing to/);
    expect(contentOf(run)).toEqual(before);
  }
});

test("train leaves the user's files in a run that it replaces, and may read them", async () => {
  const options = toyOptions();
  const { run } = await train(options);
  const files = mine(
    'notes.jsonl',
    'tables/scores.csv',
    'figures/loss.png',
    'tensorboard/events.out.tfevents.1.host',
  );
  writeFiles(run, files);
  const data = writeRows(join(run, 'rows.jsonl'), toyRows(30));
  await train({ ...options, data, overwrite: true });
  expectKept(run, files);

  const before = contentOf(run);
  const flawed = [...toyRows(30), { text: 'Acme rose', entity: '404', label: 'positive' }];
  await expectRefusal(train({ ...options, data: flawed, overwrite: true }), /notes\.jsonl would be replaced/);
  expect(contentOf(run)).toEqual(before);
});

test('a resumed run leaves a copy that is made of hard links as it was', async () => {
  const [options, copy] = [toyOptions({ set: RESUMABLE }), scratchFolder()];
  const { run } = await train({ ...options, ...stopAt(8) });
  for (const name of readdirSync(run)) linkSync(join(run, name), join(copy, name));
  const before = contentOf(copy);
  expect(await train({ ...options, resume: true })).toMatchObject({ status: 'completed' });
  expect(contentOf(copy)).toEqual(before);
});

test('ablate replaces no file that it reads, whether it resumes or overwrites', async () => {
  const options = toySweep();
  const { sweep } = await ablate(options);
  const [before, part] = [contentOf(sweep), (name: string) => join(sweep, `parts/${name}.jsonl`)];
  for (const overwrite of [true, false]) {
    for (const change of [
      { data: part('train') },
      { test: linkTo(part('test')) },
      { config: join(sweep, 'winner.yaml'), data: undefined },
      { grid: { lexicon: [['builtin'], [`negative=${part('train')}`]] } },
    ]) {
      await expectRefusal(ablate({ ...options, ...change, overwrite }), /is an input, and writing to/);
      expect(contentOf(sweep)).toEqual(before);
    }
  }
});

test.each(['this release', 'an earlier release'])(
  'ablate removes only its own files from a sweep of %s',
  async (maker) => {
    const options = toySweep();
    if (maker === 'this release')
      await ablate({ ...options, seeds: 2, set: { ...options.set, 'train.report': true } });
    else cpSync(packageFile('test/fixtures/sweep-format-1'), options.out, { recursive: true });
    const folders = ['figures', 'tables', 'parts', 'cells', 'placebos', 'baselines', 'tensorboard'];
    const files = mine(...folders.map((folder) => `${folder}/mine.json`));
    writeFiles(options.out, files);
    await ablate({ ...options, overwrite: true });
    expectKept(options.out, files);
    const left = Object.keys(contentOf(options.out)).filter((name) => !(name in files));
    expect(left.filter((name) => /^(cells|figures|tables|tensorboard|report)/.test(name))).toEqual([
      expect.stringMatching(/^cells\/\w+-seed0-fold0\.json$/),
    ]);
  },
);

test("data split keeps the user's notes, and its input under another name", async () => {
  const out = scratchFolder();
  const data = writeRows(join(scratchFolder(), 'rows.jsonl'), toyRows(30));
  writeFiles(out, mine('notes.jsonl'));
  const { files } = await splitData({ data, out, overwrite: true });
  expectKept(out, mine('notes.jsonl'));
  const before = contentOf(out);
  await expectRefusal(
    splitData({ data: linkTo(files.train, linkSync), out, overwrite: true }),
    /it is the input/,
  );
  expect(contentOf(out)).toEqual(before);
});

test.each([symlinkSync, linkSync])(
  "a draft's name that is a link leads to no other file: %#",
  async (link) => {
    const folder = scratchFolder();
    const [kept, out] = [join(folder, 'kept'), join(folder, 'out.jsonl')];
    writeFiles(folder, mine('kept'));
    link(kept, `${out}.partial`);
    const model = packageFile('test/fixtures/run-format-2');
    await expectRefusal(predictToFile({ ...RUNTIME, model, data: toyRows(2), out }), /is a link/);
    writeAtomically(out, 'new');
    expectKept(folder, { kept: 'mine', 'out.jsonl': 'new' });
  },
);

test('--out replaces neither a symbolic link nor a file of the model', async () => {
  const model = join(scratchFolder(), 'run');
  cpSync(packageFile('test/fixtures/run-format-2'), model, { recursive: true });
  const [before, data] = [contentOf(model), writeRows(join(dirname(model), 'rows.jsonl'), toyRows(3))];
  const out = join(model, 'best.safetensors');
  await expectRefusal(predictToFile({ ...RUNTIME, model, data, out, overwrite: true }), /it is the input/);
  await expectRefusal(convertData({ data, out: linkTo(out), overwrite: true }), /it is a link/);
  expect(contentOf(model)).toEqual(before);
});

test("export does not take another tool's model for a bundle", async () => {
  const out = scratchFolder();
  const files = mine('manifest.json', 'model.onnx', 'README.md');
  writeFiles(out, files);
  const run = packageFile('test/fixtures/run-format-2');
  await expectRefusal(exportModel({ run, out, overwrite: true }), /which would be lost/);
  expectKept(out, files);
  expect(existsSync(join(out, 'tokenizer.json'))).toBe(false);
});
