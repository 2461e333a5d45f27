import { appendFileSync, readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { OutputFile } from '../../src/infer/predict/output-file.js';
import { predict } from '../../src/infer/predict/predict.js';
import { predictToFile } from '../../src/infer/predict/predict-file.js';
import { scratchFolder } from '../support/machine.js';
import { toyRows } from '../support/tiny.js';
import { expectRefusal, parseLines } from '../train/toy.js';
import { countingModel } from './counting-model.js';

/** Three chunks, with few distinct texts so that they are quick. */
const TEXTS = toyRows(20, 1);
const ROWS = Array.from({ length: 4200 }, (_, id) => ({
  id,
  ...TEXTS[id % TEXTS.length]!,
  ...(id === 3 && { entity: '404' }),
}));
const newFile = (name = 'scores.jsonl') => join(scratchFolder(), name);

/** A job that got through two chunks. */
async function stoppedJob() {
  const out = newFile();
  const { model } = await countingModel({}, (call) => call === 2 && Promise.reject(new Error('stopped')));
  await expect(predictToFile({ model, data: ROWS, out })).rejects.toThrow('stopped');
  expect(readdirSync(dirname(out)).sort()).toEqual(['scores.jsonl.partial', 'scores.jsonl.partial.journal']);
  return out;
}

async function unbroken(data: typeof ROWS) {
  const predictions = await predict({ model: (await countingModel()).model, data });
  return predictions.map((row) => `${JSON.stringify(row)}\n`).join('');
}

test.each([
  ['a torn line after its last chunk', (file: string) => appendFileSync(file, '{"id":40'), 4096],
  ['its last chunk cut short', (file: string) => truncateSync(file, statSync(file).size - 9), 2048],
])('a job with %s scores only the rest, and ends as an unbroken one', async (_, damage, resumed) => {
  const out = await stoppedJob();
  damage(`${out}.partial`);
  const { model, calls } = await countingModel();
  expect(await predictToFile({ model, data: ROWS, out })).toEqual({
    out,
    rows: ROWS.length,
    resumed,
    errors: 1,
    firstError: 'row 4: "404" is not in the text',
  });
  expect(calls.reduce((sum, size) => sum + size)).toBe(ROWS.length - resumed);
  expect(readFileSync(out, 'utf8') === (await unbroken(ROWS))).toBe(true);
  expect(readdirSync(dirname(out))).toEqual(['scores.jsonl']);
});

test('a different job neither goes on from a stopped one nor destroys it, unless told to', async () => {
  const out = await stoppedJob();
  const before = readFileSync(`${out}.partial`);
  const { model } = await countingModel();
  const others = [
    (await countingModel({ fingerprint: 'retrained' })).model,
    (
      await countingModel({
        engine: { ...model.parts.engine, runtime: { ...model.runtime, precision: 'bf16' } },
      })
    ).model,
  ];
  for (const other of others)
    await expectRefusal(predictToFile({ model: other, data: ROWS, out }), /4096 rows .* model.*--overwrite/);
  const edited = ROWS.with(3000, { ...ROWS[3000]!, id: -1 });
  for (const changes of [{ data: edited }, { data: ROWS.slice(0, 2048) }, { data: ROWS, aliases: ['Acme'] }])
    await expectRefusal(predictToFile({ model, out, ...changes }), /input, aliases or settings/);
  expect(readFileSync(`${out}.partial`).equals(before)).toBe(true);

  await predictToFile({ model, data: edited, out, overwrite: true });
  expect(readFileSync(out, 'utf8') === (await unbroken(edited))).toBe(true);
});

test('wherever either file is cut, the journal keeps exactly the chunks that are whole in both', async () => {
  const out = newFile();
  const chunks = ['{"a":"é"}\n', '', '{"a":2}\n{"a":3}\n', '{"a":4}\n'];
  const facts = { model: 'm', input: 'i', rows: 1, errors: 0 };
  const share = fc.nat(10).map((tenths) => tenths / 10);
  const property = fc.asyncProperty(share, share, async (...shares) => {
    const first = new OutputFile(out).journal;
    await first.keep(0);
    const files = [first.files.lines, first.files.journal];
    const ends: number[][] = [];
    for (const chunk of chunks) {
      await first.append(chunk, facts);
      // An entry is whole without its line break.
      ends.push(files.map((file, at) => statSync(file).size - at));
    }
    const cuts = files.map((file, at) => Math.floor(statSync(file).size * shares[at]!));
    files.forEach((file, at) => truncateSync(file, cuts[at]));

    const second = new OutputFile(out).journal;
    await second.recover();
    const whole = ends.filter((sizes) => sizes.every((size, at) => size <= cuts[at]!)).length;
    expect(second.entries).toHaveLength(whole);
    await second.keep(whole);
    for (const chunk of chunks.slice(whole)) await second.append(chunk, facts);
    await second.recover();
    expect(second.entries).toEqual(first.entries);
    expect(readFileSync(files[0]!, 'utf8')).toBe(chunks.join(''));
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test('while a job runs, a second is refused, and a file that appears is not replaced', async () => {
  const [out, data] = [newFile(), ROWS.slice(0, 2)];
  const { model } = await countingModel({}, async () => {
    await expectRefusal(predictToFile({ model, data, out, overwrite: true }), /Another job is writing/);
    writeFileSync(out, 'mine');
  });
  await expectRefusal(predictToFile({ model, data, out }), /it exists/);
  expect(readFileSync(out, 'utf8')).toBe('mine');
  expect(await predictToFile({ model, data, out, overwrite: true })).toMatchObject({ resumed: 2 });
});

test('refused input leaves no file', async () => {
  const out = newFile();
  const { model } = await countingModel();
  await expectRefusal(predictToFile({ model, data: [{ text: 'Acme rose' }], out }), /no entity is named/);
  expect(readdirSync(dirname(out))).toEqual([]);
});

test('a table has the columns of every row, a column for each label, and no formula', async () => {
  const { model } = await countingModel();
  const last = { text: '=Acme "rose",\non 9-1', entity: 'Acme', late: [1], probability_neutral: 'mine' };
  const data = [...ROWS.slice(0, 2100), last];
  const [csv, json] = [newFile('scores.CSV'), newFile('scores.json')];
  await predictToFile({ model, data, out: csv });
  await predictToFile({ model, data, out: json, json: true });
  const { predictions } = parseLines<{ predictions: Record<string, never>[] }>(
    readFileSync(json, 'utf8'),
  )[0]!;
  const table: Record<string, string>[] = parse(readFileSync(csv), { columns: true });

  expect(Object.keys(table[0]!).join()).toBe(
    'id,text,entity,label,late,input_probability_neutral,' +
      'prediction,probability_negative,probability_neutral,probability_positive,score,error',
  );
  expect(table.map(({ score }) => score)).toEqual(predictions.map(({ score }) => String(score ?? '')));
  expect(table[3]).toMatchObject({ prediction: '', error: 'row 4: "404" is not in the text' });
  expect(table.at(-1)).toMatchObject({
    text: `'${last.text}`,
    late: '[1]',
    input_probability_neutral: 'mine',
  });
  await expectRefusal(predictToFile({ model, data, out: newFile('a.xlsx') }), /cannot be written as \.xlsx/);
  await expectRefusal(predictToFile({ model, data, out: newFile('a.csv'), json: true }), /asks for a table/);
});
