import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { builtFromRefusal } from '../../src/data/lexicon/built-from.js';
import { BY_SPELLING } from '../../src/data/text/same-text.js';
import { evaluate, type Row, train } from '../../src/index.js';
import { exportTo } from '../export/bundles.js';
import { STORED_ROWS, STORED_RUN } from '../fixtures/stored-run.js';
import { RUNTIME, toyRows } from '../support/tiny.js';
import { parseLines, stopAt, toyOptions, trainToy } from './toy.js';

const copiesOf = <Kind extends Row>(rows: Kind[], ending: string) =>
  rows.map((row) => ({ ...row, text: row.text + ending }));
const validationTexts = (run: string) =>
  parseLines<Row>(readFileSync(join(run, 'validation.jsonl'), 'utf8')).map(({ text }) => text);

test('copies validate together, and neither evaluate nor export takes one for a new text', async () => {
  const [rows, fresh] = [toyRows(40), toyRows(5, 9)];
  const { run } = await trainToy({ data: [...rows, ...copiesOf(rows, '!')] });
  const held = validationTexts(run);
  expect(new Set(held).size).toBe(8);
  expect(new Set(held.map((text) => text.replace('!', ''))).size).toBe(4);

  const data = [...copiesOf(rows, '. https://a.example/1'), ...fresh];
  expect(await evaluate({ ...RUNTIME, model: run, data })).toMatchObject({
    count: fresh.length,
    setAside: { seen: rows.length },
  });
  const { bundle, metrics } = await exportTo(run, { data });
  expect(metrics.data!.count).toBe(fresh.length);
  expect((await evaluate({ model: bundle, data })).setAside).toEqual({ seen: null, unusable: 0 });
});

test('a run of format 1 knows its texts with another ending, and so does a run that starts from it', async () => {
  const seen = copiesOf(STORED_ROWS.slice(0, 2), '!');
  const data = [...seen, ...toyRows(5, 9)];
  expect((await evaluate({ ...RUNTIME, model: STORED_RUN, data })).setAside.seen).toBe(2);
  const { run } = await trainToy({ init: STORED_RUN, validation: data, set: { 'model.gruSize': undefined } });
  expect(validationTexts(run)).toEqual(toyRows(5, 9).map(({ text }) => text));
});

test('a run of format 2 resumes on the texts that it held out, though their copies train', async () => {
  const rows = toyRows(30);
  const held = rows.filter(({ text }) => text.endsWith('7'));
  const options = toyOptions({ data: [...rows, ...copiesOf(held, '.')] });
  const { run } = await train({ ...options, ...stopAt(0) });
  const rewrite = (name: string, changes: object) =>
    writeFileSync(
      join(run, name),
      JSON.stringify({ ...JSON.parse(readFileSync(join(run, name), 'utf8')), ...changes }),
    );
  const hashes = (some: Row[]) => some.map(({ text }) => BY_SPELLING.hash(text));
  rewrite('run.json', { format: 2 });
  rewrite('seen.json', {
    trained: hashes((options.data as Row[]).filter((row) => !held.includes(row as never))),
    validation: hashes(held),
  });
  await train({ ...options, resume: true });
  expect(validationTexts(run)).toEqual(held.map(({ text }) => text));
});

test('a dictionary that holds hashes of spellings still knows the texts that it was built from', () => {
  const dictionaries = [{ file: 'words.csv', builtFrom: [BY_SPELLING.hash('Acme rose.')] }];
  const held = ['ACME rose.', 'Acme fell.'].map((text) => ({ text, spans: [] }));
  expect(builtFromRefusal(dictionaries, held)).toMatch(/1 of the 2 texts/);
});
