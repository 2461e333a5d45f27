import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readDataset } from '../../src/data/rows/dataset.js';
import { evaluate, predict, predictToFile } from '../../src/index.js';
import { correlation } from '../../src/stats/correlation.js';
import { STORED_RUN } from '../fixtures/stored-run.js';
import { scratchFolder, writeFiles } from '../support/machine.js';
import { RUNTIME, toyRows } from '../support/tiny.js';
import { trainToy } from '../train/toy.js';

const scoring = { ...RUNTIME, model: STORED_RUN };

test.each(['jsonl', 'csv'])(
  'predictions written as %s are corrected in place and read as labels',
  async (format) => {
    const out = join(scratchFolder(), `scores.${format}`);
    const data = [
      { text: 'Acme rose while Crane fell' },
      { text: 'Echo fell', entity: 'Zeta' },
      { text: 'Echo fell', entity: '404' },
    ];
    await predictToFile({ ...scoring, data, out, aliases: [{ name: 'ACM', aliases: ['Acme'] }, 'Crane'] });
    writeFileSync(out, readFileSync(out, 'utf8').replace(/(?<=[,:]"?)positive(?="?,)/, 'mixed'));
    const { examples, unusable } = await readDataset(out, { labelled: true });
    expect(examples).toMatchObject([
      { entity: 'ACM', spans: [{ start: 0, end: 4 }], label: 'mixed' },
      { entity: 'Crane', spans: [{ start: 16, end: 21 }], label: 'negative' },
      { entity: 'Zeta', spans: [{ start: 0, end: 0 }] },
    ]);
    expect(unusable).toMatchObject([{ cause: 'it has no prediction' }]);
  },
);

test('an entity that its text does not name is learned, scored and counted', async () => {
  const rowsOf = (count: number, first: number) =>
    Array.from({ length: count }, (_, at) => ({
      text: `${at % 3 ? 'sales' : 'Acme'} ${at % 2 ? 'rose' : 'fell'} on ${first + at}`,
      entity: 'ACM',
      label: at % 2 ? 'positive' : 'negative',
    }));
  const folder = scratchFolder();
  writeFiles(folder, { 'names.json': '{"ACM": ["Acme"]}' });
  const aliases = join(folder, 'names.json');
  const { run } = await trainToy({ data: rowsOf(60, 0), aliases, set: { 'train.maxSteps': 40 } });
  const options = { ...RUNTIME, model: run, data: rowsOf(6, 100), aliases };
  expect(await evaluate(options)).toMatchObject({ count: 6, unnamed: { count: 4, accuracy: 1 } });
  expect((await predict(options)).slice(0, 2)).toMatchObject([
    { mentions: [{ start: 0, end: 4 }] },
    { mentions: [], unnamed: true, prediction: 'positive' },
  ]);
});

test("continuous labels get their correlation and cosine with the model's score", async () => {
  const data = toyRows(12, 3).map(({ text, entity }, at) => ({
    text,
    entity,
    label: String(Math.sin(at) + 0.3),
  }));
  const given = data.map(({ label }) => Number(label));
  const scores = (await predict({ ...scoring, data })).map(({ score }) => score!);
  const product = given.reduce((sum, value, at) => sum + value * scores[at]!, 0);
  const result = await evaluate({ ...scoring, data, thresholds: [-0.1, 0.1], includeSeen: true });
  expect(result.correlation).toBeCloseTo(correlation(given, scores)!, 6);
  expect(result.cosine).toBeCloseTo(product / Math.hypot(...given) / Math.hypot(...scores), 6);
});
