import { cpSync, readdirSync, readFileSync, renameSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { loadModel, predict, train } from '../../src/index.js';
import { writeAtomically } from '../../src/io/files.js';
import { STORED_RUN } from '../fixtures/stored-run.js';
import { scratchFolder } from '../support/machine.js';
import { RUNTIME, toyRows, writeRows } from '../support/tiny.js';
import { expectRefusal, sha256, toyOptions } from '../train/toy.js';

test('a run holds all that it needs, and predicts the same when moved and its sources are gone', async () => {
  const data = writeRows(join(scratchFolder(), 'rows.jsonl'), toyRows(30));
  const options = toyOptions({ data });
  const { run } = await train(options);
  const read = (name: string) => parse(readFileSync(join(run, name), 'utf8'));
  expect(readdirSync(run).sort().join(' ')).toBe(
    '.bert-dca-files best.safetensors config.yaml last.safetensors lexicon.json metrics.jsonl result.json run.json seen.json tokenizer.json validation.jsonl',
  );
  expect(read('run.json')).toMatchObject({
    format: 3,
    labels: ['negative', 'neutral', 'positive'],
    data: { train: { name: 'rows.jsonl', sha256: sha256(readFileSync(data)) } },
  });
  expect(read('config.yaml')).toMatchObject({ model: { gruSize: 8 }, train: { seed: 0 } });

  const rows = toyRows(5, 1);
  const before = await predict({ ...RUNTIME, model: run, data: rows });
  const moved = join(scratchFolder(), 'moved');
  renameSync(run, moved);
  for (const path of [dirname(options.encoder!), data]) rmSync(path, { recursive: true });
  expect(await predict({ ...RUNTIME, model: moved, data: rows })).toEqual(before);
});

test.each<[string, (file: string) => void, RegExp]>([
  ['run.json', rmSync, /is not a run: it has no run\.json/],
  ['run.json', (file) => writeFileSync(file, '{"format": 99}'), /format 99 is newer.*Upgrade/],
  ['tokenizer.json', rmSync, /tokenizer\.json: there is no such file/],
  ['seen.json', (file) => truncateSync(file, 50), /seen\.json: /],
  ['best.safetensors', (file) => truncateSync(file, 20_000), /best\.safetensors .* cut short/],
  ['best.safetensors', rmSync, /has no best\.safetensors yet.*--resume/],
])('damage to %s is named (%#)', async (name, damage, message) => {
  const run = scratchFolder();
  cpSync(STORED_RUN, run, { recursive: true });
  damage(join(run, name));
  await expectRefusal(loadModel(run, { ...RUNTIME, checkpoint: 'best' }), message);
});

test('a file keeps its old content until the new is whole, and for good if the write fails', () => {
  const file = join(scratchFolder(), 'file');
  writeAtomically(file, 'old');
  function* pieces(fails: boolean) {
    yield 'ne';
    expect(readFileSync(file, 'utf8')).toBe('old');
    if (fails) throw new Error('no more');
    yield Buffer.from('w');
  }
  expect(() => writeAtomically(file, pieces(true))).toThrow('no more');
  expect(readdirSync(dirname(file))).toEqual(['file']);
  writeAtomically(file, pieces(false));
  expect(readFileSync(file, 'utf8')).toBe('new');
});
